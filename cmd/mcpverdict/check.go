package main

import (
	"fmt"
	"os"

	"github.com/mcpverdict/mcpverdict/service/check"
)

type checkCommand struct {
	Files []string `arg:"" name:"file" help:"Saved HTTP requests, each with or without its response; - is standard input."`
	JSON  bool     `help:"Print one JSON object for each request."`
	profileFlags
}

// Run goes on past a bad file, so that one run reports on them all.
func (c *checkCommand) Run() error {
	judge, err := c.engine()
	if err != nil {
		return err
	}
	checker := check.Checker{Engine: judge, Out: os.Stdout, JSON: c.JSON}
	var code exitError
	for _, path := range c.Files {
		if passed, err := checkFile(checker, path); err != nil {
			fmt.Fprintln(os.Stderr, "mcpverdict: error:", check.Printable(err.Error()))
			code = exitUsage
		} else if !passed {
			code = max(code, exitFailure)
		}
	}
	if code == 0 {
		return nil
	}
	return code
}

func checkFile(checker check.Checker, path string) (passed bool, err error) {
	if path == "-" {
		return checker.File("stdin", os.Stdin)
	}
	file, err := os.Open(path)
	if err != nil {
		return false, err
	}
	defer file.Close()
	return checker.File(path, file)
}

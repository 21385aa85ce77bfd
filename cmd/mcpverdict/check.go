package main

import (
	"cmp"
	"fmt"
	"os"

	"google.golang.org/protobuf/types/known/structpb"

	"github.com/mcpverdict/mcpverdict/service/check"
)

type checkCommand struct {
	Files []string `arg:"" name:"file" help:"Saved HTTP requests, each with or without its response; - is standard input."`
	JSON  bool     `help:"Print one JSON object for each request."`
	profileFlags
	Profile string `default:"default" help:"The profile to judge under."`
	Claims  string `placeholder:"JSON" help:"Claims for the rules to see, as a JSON object."`
}

// Run goes on past a bad file, so that one run reports on them all.
func (c *checkCommand) Run() error {
	judge, err := c.engineFor(c.Profile)
	if err != nil {
		return err
	}
	checker := check.Checker{Engine: judge, Profile: c.Profile, Claims: &structpb.Struct{}, Out: os.Stdout, JSON: c.JSON}
	if err := checker.Claims.UnmarshalJSON([]byte(cmp.Or(c.Claims, "{}"))); err != nil {
		return fmt.Errorf("--claims is not a JSON object: %w", err)
	}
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

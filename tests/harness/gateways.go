package harness

import (
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"
)

// GatewayConfig says how a test's Traefik or nginx differs from the shipped example.
type GatewayConfig struct {
	// Verdict, Server and OAuth take the places of ports 50052, 8080 and 8081, as host:port.
	Verdict, Server, OAuth string
	// Edits maps text in routes.yaml or nginx.conf to its replacement. The text must be there.
	Edits map[string]string
}

// Gateway is a running Traefik or nginx.
type Gateway struct {
	*Process
	// Address is host:port.
	Address string
}

// StartTraefik runs examples/traefik on a free port and waits until it has its routes.
func StartTraefik(t testing.TB, config GatewayConfig) *Gateway {
	t.Helper()
	address, directory := FreeAddress(t), t.TempDir()
	config.write(t, directory, address, "traefik.yaml", Example(t, "traefik/traefik.yaml", nil))
	config.write(t, directory, address, "routes.yaml", Example(t, "traefik/routes.yaml", config.Edits))
	command := exec.Command(Program(t, Path(".tools", "traefik", "bin", "traefik"), "traefik"), "--configFile", "traefik.yaml")
	command.Dir = directory
	process := Start(t, command)
	process.AwaitListening(address)
	// MCP has no PUT, so this reaches no server unless the profile is in shadow mode.
	process.Await("Traefik to load its routes", func() bool {
		return Send(t, address, Request{Method: http.MethodPut}).Status != http.StatusNotFound
	})
	return &Gateway{process, address}
}

// StartNginx runs examples/nginx on a free port and waits until it listens.
func StartNginx(t testing.TB, config GatewayConfig) *Gateway {
	t.Helper()
	address, directory := FreeAddress(t), t.TempDir()
	unpacked := Path(".tools", "nginx", "usr", "sbin", "nginx")
	program, text := Program(t, unpacked, "nginx"), Example(t, "nginx/nginx.conf", config.Edits)
	if program == unpacked {
		text = regexp.MustCompile(`(?m)^load_module `).ReplaceAllLiteralString(text, "load_module "+Path(".tools", "nginx"))
	}
	config.write(t, directory, address, "nginx.conf", text)
	config.write(t, directory, address, "mcpverdict.js", Example(t, "nginx/mcpverdict.js", nil))
	// A worker would outlive a master that is killed.
	process := Start(t, exec.Command(program, "-p", directory, "-c", filepath.Join(directory, "nginx.conf"), "-g", "master_process off;"))
	process.AwaitListening(address)
	return &Gateway{process, address}
}

var loopbackAddress = regexp.MustCompile(`127\.0\.0\.1:\d+`)

// write fails on an address that is not replaced, so that no test reaches whatever else runs on this machine.
func (c GatewayConfig) write(t testing.TB, directory, listen, name, text string) {
	t.Helper()
	addresses := map[string]string{"127.0.0.1:10000": listen, "127.0.0.1:50052": c.Verdict, "127.0.0.1:8080": c.Server, "127.0.0.1:8081": c.OAuth}
	text = loopbackAddress.ReplaceAllStringFunc(text, func(shipped string) string {
		if addresses[shipped] == "" {
			t.Fatalf("%s has %s, which GatewayConfig does not replace", name, shipped)
		}
		return addresses[shipped]
	})
	if err := os.WriteFile(filepath.Join(directory, name), []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

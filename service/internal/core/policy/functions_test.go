package policy

import (
	"encoding/json"
	"strings"
	"testing"
)

func TestFunctions(t *testing.T) {
	const (
		twoWays = "read it differently"
		inData  = `arguments.v.under("/srv/data/")`
		host    = `url(arguments.v).getHostname() == "a.example"`
		guarded = `isURL(arguments.v) && url(arguments.v).getHostname() == "a.example"`
		local   = `isIP(arguments.v) && ip(arguments.v).isLoopback()`
		private = `cidr("10.0.0.0/8").containsIP(arguments.v)`
	)
	for _, c := range []struct {
		rule, want string
		values     []string
	}{
		{inData, forbids, []string{"/srv/data", "/srv/data/", "//srv/./data/a", "/srv/x/../data/a", "/../srv/data/..a"}},
		{inData, passes, []string{"/srv/database", "/srv/data/..", "/srv/data//../x", "/"}},
		{inData, "relative", []string{"", "srv/data/a", "~/a", " /srv/data"}},
		{inData, "backslash or a NUL", []string{`/srv/data/..\x`, "/srv/data/a\x00"}},
		{`arguments.v.under("/")`, forbids, []string{"/", "/a"}},
		{host, forbids, []string{"https://a.example", "HTTP://A.Example:8080/x@y?z=@#@", "git://a.example:/é", "https://a.example?b.example"}},
		{host, passes, []string{"https://b.example/a.example", "http://127.0.0.1/", "http://[::1]:80/", "file:///a", "https://xn--bcher-kva.example", "http://my_host"}},
		{host, "not a URL", []string{"a.example", "/a", "a.example:80/x", ""}},
		{guarded, passes, []string{"", "note: see https://a.example", "/a"}},
		{guarded, twoWays, []string{
			`https://b.example\@a.example`, `https://a.example\.b.example`, "https://b.example@a.example", "https://a%2eexample",
			"https://ａ.example", "https://a。example", " https://a.example", "ht\ntps://a.example", "https://a.exa\tmple",
			"https:a.example", "https:/a.example", "https:///a.example", "//a.example", `\\a.example`, "https://a.example.",
			"https://a..example", "https://xn--a-.example", "https://a.example:080", "https://a.example:65536", "https://a.example:1:2",
			"https://a.example;b", "http://0x7f.1", "http://2130706433", "http://127.0.0.01", "http://127.1", "http://a.0x1",
			"http://[::ffff:127.0.0.1]", "http://[0::1]", "http://[fe80::1%25a]", "http://:80", "file://localhost/a", "http://::1/",
		}},
		{`url(arguments.v).getScheme() + url(arguments.v).getPort() == "https8443"`, forbids, []string{"HTTPS://a:8443"}},
		{`url(arguments.v).getHost() == "[::1]:80"`, forbids, []string{"http://[::1]:80"}},
		{`url(arguments.v).getEscapedPath() == "/a%20b"`, forbids, []string{"http://a/a%20b?c"}},
		{`url(arguments.v).getEscapedPath() == "/b"`, twoWays, []string{"http://a/a/../b", "http://a/%2e/b", "http://a//b", "http://a/%62"}},
		{`url(arguments.v).getQuery()["k"] == ["1", "2"]`, forbids, []string{"http://a?k=1&%6b=2"}},
		{`"k" in url(arguments.v).getQuery()`, twoWays, []string{"http://a?j=1;k=2"}},
		{local, forbids, []string{"127.0.0.1", "::1", "0:0::1"}},
		{local, passes, []string{"10.0.0.1", "a.example", "", "3 apples"}},
		{local, twoWays, []string{"127.1", "0177.0.0.1", "0x7f000001", "2130706433", "::ffff:127.0.0.1", "::1%lo", "[::1]", "127.0.0.1 x", "127.0.0.1.", "１２７。0。0。1"}},
		{private, forbids, []string{"10.1.2.3"}},
		{private, passes, []string{"11.0.0.1", "::1"}},
		{private, twoWays, []string{"012.0.0.1", "::ffff:a00:1"}},
		{private, "not an IP address", []string{"a.example"}},
		{`isCIDR(arguments.v) && cidr(arguments.v).containsIP("10.0.0.1")`, forbids, []string{"0.0.0.0/0"}},
		{`isCIDR(arguments.v)`, twoWays, []string{"10/8", "10.0.0.0/08", "::ffff:10.0.0.0/104"}},
	} {
		rules := compile(t, c.rule)
		for _, value := range c.values {
			arguments, err := json.Marshal(map[string]string{"v": value})
			if err != nil {
				t.Fatal(err)
			}
			expect(t, c.rule+" on "+value, check(rules, Request{}, string(arguments)), c.want)
		}
	}
}

func TestARelativeDirectoryFailsToLoad(t *testing.T) {
	err := new(Rule).Compile(`arguments.path.under("srv")`)
	if err == nil || !strings.Contains(err.Error(), "must begin with /") {
		t.Errorf("got %v", err)
	}
}

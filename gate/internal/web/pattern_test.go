package web

import (
	"net/url"
	"testing"
)

func TestPatterns(t *testing.T) {
	for _, c := range []struct {
		glob    string
		yes, no []string
	}{
		{"https://a.test/v1/items*", []string{"https://a.test/v1/items", "https://a.test/v1/items?next=/a/b", "https://a.test/v1/items.json"},
			[]string{"https://a.test/v1/items/3", "http://a.test/v1/items", "https://a.test:8443/v1/items", "https://a.test/V1/items"}},
		{"https://a.test/**", []string{"https://a.test/", "https://a.test/a/b?c=d"}, []string{"https://a.test.other.test/"}},
		{"https://a.test/x/**", []string{"https://a.test/x", "https://a.test/x?a", "https://a.test/x/y/z"}, []string{"https://a.test/xy"}},
		{"HTTPS://me:pw@A.Test:443#top", []string{"https://a.test/"}, []string{"https://a.test/a", "https://a.test/?a"}},
		{"https://*.a.test/**", []string{"https://x.a.test/", "https://x.y.a.test/z"}, []string{"https://a.test/", "https://b.test/.a.test/"}},
		{"https://**.a.test/**", []string{"https://x.a.test/"}, []string{"https://b.test/x.a.test/", "https://b.test/?.a.test/"}},
		{"https://**", []string{"https://a.test/", "https://b.test:1/x/y"}, []string{"http://a.test/"}},
		{"http://a.test:*/x", []string{"http://a.test:81/x", "http://a.test/x"}, []string{"http://b.test:81/x"}},
		{"http://[2001:db8::1]:81/a[]?b={c}", []string{"http://[2001:db8::1]:81/a%5B%5D?b=%7Bc%7D"}, []string{"http://[2001:db8::1]:81/a[]xb={c}"}},
		{"http://a.test/é x?to=/y", []string{"http://a.test/%c3%a9%20x?to=%2fy", "http://a.test/%C3%A9%20x?to=/y"}, nil},
		{"http://a.test/a?*", []string{"http://a.test/a?b"}, []string{"http://a.test/a%3Fb"}},
		{"http://a.test/%2A%ff", []string{"http://a.test/%2a%FF"}, []string{"http://a.test/x%ff"}},
	} {
		for want, addresses := range map[bool][]string{true: c.yes, false: c.no} {
			for _, address := range addresses {
				u, err := url.Parse(address)
				if err != nil {
					t.Fatal(err)
				}
				if compile(c.glob).matches(u) != want {
					t.Errorf("%s matches %s: want %v", c.glob, address, want)
				}
			}
		}
	}
}

package main_test

import (
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"time"
)

func init() { tools["gofetch"], tools["origin"] = gofetch, origin }

// gofetch URL is a Go program that prints a page.
func gofetch(args []string) error {
	reply, err := http.Get(args[0])
	if err != nil {
		return err
	}
	defer reply.Body.Close()
	_, err = io.Copy(os.Stdout, reply.Body)
	return err
}

// origin DIR is a real HTTPS server on loopback. It writes DIR/url, DIR/certificate
// and then DIR/ready, and lists the paths that it is asked for in DIR/requests.
func origin(args []string) error {
	file := func(name string) string { return filepath.Join(args[0], name) }
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if log, err := os.OpenFile(file("requests"), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644); err == nil {
			fmt.Fprintln(log, r.URL.Path)
			log.Close()
		}
		if r.URL.Path == "/moved" {
			http.Redirect(w, r, "/closed", http.StatusFound)
		}
		fmt.Fprint(w, "real")
	}))
	defer server.Close()
	err := errors.Join(
		os.Mkdir(args[0], 0o755),
		os.WriteFile(file("url"), []byte(server.URL), 0o644),
		os.WriteFile(file("certificate"), pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o644),
		os.WriteFile(file("ready"), nil, 0o644),
	)
	if err == nil {
		time.Sleep(10 * time.Minute) // the test ends it sooner
	}
	return err
}

package javascript

import (
	_ "embed"
	"encoding/json"
	"path"
	"strings"

	"github.com/legate-ci/legate/rewrite/internal/lang"
)

// The programs refer to one another by these names.
const (
	shimFile     = "node-shim.cjs"
	loaderFile   = "node-loader.cjs"
	packagesFile = "node-packages.cjs"
	startFile    = "node-start.cjs"
	sandboxFile  = "node-sandbox.json"
)

var (
	//go:embed programs/node-shim.cjs
	shimProgram []byte
	//go:embed programs/node-loader.cjs
	loaderProgram []byte
	//go:embed programs/node-packages.cjs
	packagesProgram []byte
	//go:embed programs/node-start.cjs
	startProgram []byte
)

func (language) Support(rt *lang.Runtime) map[string][]byte {
	return map[string][]byte{
		shimFile:     shimProgram,
		loaderFile:   loaderProgram,
		packagesFile: packagesProgram,
		startFile:    startProgram,
		sandboxFile:  describe(rt),
	}
}

// describe renders the sandbox as JSON. Paths are []byte, and so base64, because
// they need not be UTF-8.
func describe(rt *lang.Runtime) []byte {
	type target struct {
		Live [][]byte `json:"live"`
		Dest []byte   `json:"dest"`
	}
	targets := make([]target, len(rt.Targets))
	for i, t := range rt.Targets {
		targets[i].Dest = []byte(t.Dest)
		for _, live := range t.Live {
			targets[i].Live = append(targets[i].Live, []byte(live))
		}
	}
	copies := map[string]string{}
	for _, root := range append([]string{rt.Root}, rt.Aliases...) {
		for _, name := range rt.Files {
			copies[path.Join(root, name)] = rt.Copy(name)
		}
	}
	data, _ := json.Marshal(map[string]any{ // nothing here can fail to marshal
		"dir": []byte(rt.Dir), "mirror": []byte(rt.Mirror), "evidence": []byte(rt.Evidence),
		"targets": targets, "copies": copies, "exitLost": lang.ExitLost,
	})
	return data
}

func (language) Loader(rt *lang.Runtime, main lang.Source) []string {
	argv := append([]string{main.Interpreter}, main.Flags...)
	return append(argv, path.Join(rt.Home, loaderFile), read(main).goals()[0], rt.Copy(main.Name))
}

var _ lang.ImportHook = language{}

// Env lets a copy find the packages that its original would. A process whose
// main program is not a copy is unaffected.
func (language) Env(rt *lang.Runtime, original bool, getenv func(string) string) []string {
	if original {
		return nil
	}
	quoted := strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(path.Join(rt.Home, startFile))
	return []string{strings.TrimSpace(`NODE_OPTIONS=--require "` + quoted + `" ` + getenv("NODE_OPTIONS"))}
}

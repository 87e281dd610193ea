package envfile

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestFilesAreReadAsPeopleSaveThem(t *testing.T) {
	for text, want := range map[string]string{
		"":                                      "",
		"\ufeffA=1\r\n\r\nB=2":                  "A=1|B=2",
		"\xff\xfeA\x00=\x001\x00":               "A=1",
		"## it's a#comment\nexport A=1 # b":     "A=1",
		"A=\"b c\"\nB='$d #e'\nC = f g\nD=":     "A=b c|B=$d #e|C=f g|D=",
		"A=pass#word\nB=#fff\nC=a##b #c#d\n":    "A=pass#word|B=#fff|C=a##b",
		"A=1\nA=café":                           "A=café",
		"A=1\n\nsecret\n":                       "env:3: missing =",
		"A='secret\n":                           "env:1: unmatched ', or more words follow the closing one",
		"A=café # b":                            "A=café",
		"A='café' # b":                          "A=café",
		"A=\"b\r\n# c\r\nD=e\"\r\nF='g\n\n'":    "A=b\n# c\nD=e|F=g\n\n",
		"A=b \\\n c\nD=\"e\\\nf\"\nG='h\\\ni'":  "A=b  c|D=ef|G=h\\\ni",
		"A=b\\\\\nC=d # e\\\n# f\\\nG=h\\":      `A=b\\|C=d|G=h\`,
		`A="C:\new \"\$b\\"` + "\nC='it'\\''s'": `A=C:\new "$b\|C=it's`,
		"A=\"b\tc\"\rD=e\tf":                    "A=b\tc|D=e\tf",
		"A='b\nc'\nD=e\\\nf\nsecret":            "env:5: missing =",
		"A=1\nB=\"c\nD=\"e\"\n":                 `env:2: unmatched ", or more words follow the closing one`,
		"A='café'\nB= # c\nC=\"é#\"":            "A=café|B=|C=é#",
		"A={\"b\":1}\nB=-c \"d e\"\nC=it's":     `A={"b":1}|B=-c "d e"|C=it's`,
		"A=\"$2y$(b ${c `d\"\nB=$(e `f":         "A=$2y$(b ${c `d|B=$(e `f",
		`A="\\$b"'\$c'{d,e}*` + "\nB=''":        `A=\$b\$c{d,e}*|B=`,
		"A='b' c":                               "env:1: unmatched ', or more words follow the closing one",
		"A=caf\xe9\nB='c'\n# \xe9":              "A=caf\xe9|B=c",
		"A=1\nB='caf\xe9'":                      "env:2: a value in quotes must be UTF-8",
		"export  a.b=1\nexport=2":               "a.b=1|export=2",
		"A=1\nsecret word=":                     "env:2: a name is made of letters, digits, _ and dots, and starts with no digit",
		"A='b\x00'":                             "env:1: the value holds a zero byte",
		"A='b' # C:\\\nD=\"e\" #\\\nF=g":        "A=b|D=e|F=g",
		"A='b' # caf\xe9":                       "A=b",
		"; a=b\nA=1":                            "A=1",
		"A=b\x00":                               "env:1: the value holds a zero byte",
		strings.Repeat("\n", maxSize+1):         "env is not a regular file of at most 1 MiB",
	} {
		dir := t.TempDir()
		if err := os.WriteFile(filepath.Join(dir, "env"), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		env, err := Read(filepath.Join(dir, "env"))
		got := strings.Join(env, "|")
		if err != nil {
			got = strings.TrimPrefix(err.Error(), dir+"/")
		}
		if got != want {
			t.Errorf("%.40q gives %q, want %q", text, got, want)
		}
	}
}

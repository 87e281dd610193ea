package draft

import "strings"

func refersTo(template, name string) bool {
	return strings.Contains(template, "${"+name+"}") || strings.Contains(template, "${"+name+":-")
}

// expand gives a template the values that the manifest would. It fails on a variable that is not set.
func (d *Draft) expand(template string) (string, bool) {
	var out strings.Builder
	if template == "~" || strings.HasPrefix(template, "~/") {
		template = "${HOME}" + template[1:]
	}
	for {
		text, name, fallback, rest := cutReference(template)
		out.WriteString(strings.ReplaceAll(text, "$$", "$"))
		if name == "" {
			return out.String(), true
		}
		value := d.Getenv(name)
		ok := value != ""
		if !ok && fallback != nil {
			value, ok = d.expand(*fallback)
		}
		if !ok {
			return "", false
		}
		out.WriteString(value)
		template = rest
		if strings.HasPrefix(rest, "~") {
			out.WriteByte('~')
			template = rest[1:]
		}
	}
}

// cutReference splits a template around its first variable. Without one, all of it is text.
func cutReference(template string) (text, name string, fallback *string, rest string) {
	for i := 0; i+1 < len(template); i++ {
		if template[i] != '$' {
			continue
		}
		if template[i+1] == '$' {
			i++
			continue
		}
		after := template[i+1:]
		if bare := strings.TrimLeftFunc(after, isWordRune); bare != after {
			return template[:i], after[:len(after)-len(bare)], nil, bare
		}
		for j, depth := 0, 0; after[0] == '{' && j < len(after); j++ {
			switch after[j] {
			case '{':
				depth++
			case '}':
				depth--
			}
			if depth == 0 {
				name, value, has := strings.Cut(after[1:j], ":-")
				if has {
					fallback = &value
				}
				return template[:i], name, fallback, after[j+1:]
			}
		}
	}
	return template, "", nil, ""
}

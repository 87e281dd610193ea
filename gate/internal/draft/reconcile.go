package draft

import (
	"slices"
	"strings"
)

// reconcile puts wildcards for the names that two runs do not share, from the root downwards.
func reconcile(first, second []Write) {
	for depth, deeper := 1, true; deeper; depth++ {
		ours, theirs := namesAt(first, depth), namesAt(second, depth)
		deeper = len(ours) > 0
		reconcileAt(first, depth, ours, theirs)
		reconcileAt(second, depth, theirs, ours)
	}
}

// splitAt cuts a path around its name at a depth, which is empty if the path is shorter.
func splitAt(path string, depth int) (folder, name, rest string) {
	parts := strings.SplitN(path, "/", depth+2)
	if len(parts) <= depth {
		return "", "", ""
	}
	folder, name = strings.Join(parts[:depth], "/")+"/", parts[depth]
	return folder, name, path[len(folder)+len(name):]
}

// namesAt returns, for each folder, the names at a depth that writes have in it.
func namesAt(writes []Write, depth int) map[string]map[string]bool {
	names := map[string]map[string]bool{}
	for _, w := range writes {
		if folder, name, _ := splitAt(w.pattern, depth); name != "" {
			if names[folder] == nil {
				names[folder] = map[string]bool{}
			}
			names[folder][name] = true
		}
	}
	return names
}

// reconcileAt gives each name at a depth that only ours has the pattern that it shares with the most
// alike of those that only theirs has. A name with no such peer was written once only.
func reconcileAt(writes []Write, depth int, ours, theirs map[string]map[string]bool) {
	const mostPeers = 20
	peers := map[string][]string{}
	for folder, names := range theirs {
		for name := range names {
			if !ours[folder][name] {
				peers[folder] = append(peers[folder], name)
			}
		}
		slices.Sort(peers[folder])
	}
	for i, w := range writes {
		folder, name, rest := splitAt(w.pattern, depth)
		if name == "" || theirs[folder][name] {
			continue
		}
		best := ""
		for _, peer := range peers[folder][:min(len(peers[folder]), mostPeers)] {
			if both := commonPattern(name, peer); len(both) > len(best) {
				best = both
			}
		}
		writes[i].once = w.once || best == ""
		if best != "" {
			writes[i].pattern = folder + best + rest
		}
	}
}

// commonPattern returns the whole words that two names start and end with, around a wildcard.
func commonPattern(a, b string) string {
	const separators = "._- "
	head, tail, most := 0, 0, min(len(a), len(b))
	for i := 0; i < most && a[i] == b[i] && a[i] != wild[0]; i++ {
		if strings.IndexByte(separators, a[i]) >= 0 {
			head = i + 1
		}
	}
	for i := 1; i <= most-head && a[len(a)-i] == b[len(b)-i] && a[len(a)-i] != wild[0]; i++ {
		if strings.IndexByte(separators, a[len(a)-i]) >= 0 {
			tail = i
		}
	}
	return a[:head] + wild + a[len(a)-tail:]
}

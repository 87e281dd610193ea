//go:build !linux

package meter

// SeesProcesses says that memory and processes can be measured on this system.
const SeesProcesses = false

// HostMemory is not known here.
func HostMemory() (total, available int64) { return 0, 0 }

func memory(string, []int, int64) int64 { return 0 }
func unnamed(string, []int) int64       { return 0 }

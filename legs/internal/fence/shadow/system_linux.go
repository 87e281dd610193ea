package shadow

import (
	"errors"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// placeProc mounts a /proc that shows the legs' processes alone. The host's
// would lead, through any process's root, back to the real files.
func (w *World) placeProc() error {
	proc := w.root + "/proc"
	if err := unix.Mount("proc", proc, "proc", unix.MS_NOSUID|unix.MS_NODEV|unix.MS_NOEXEC, ""); err != nil {
		return step("mount a fresh /proc", err)
	}
	w.sealed = append(w.sealed, "/proc")
	w.numberProcesses()
	// These change the host's kernel, and ask for no capability beyond being root.
	for _, knob := range []string{"/sys", "/sysrq-trigger", "/irq", "/bus", "/fs", "/acpi", "/scsi"} {
		if err := bind(proc+knob, proc+knob, sealed); err != nil && !errors.Is(err, unix.ENOENT) {
			return err
		}
	}
	return nil
}

// placeDev builds a /dev with no disk and no terminal of the host's in it.
func (w *World) placeDev() error {
	dev := w.root + "/dev"
	if err := mountMemory(dev, "755"); err != nil {
		return err
	}
	w.sealed = append(w.sealed, "/dev")
	var errs []error
	for _, name := range []string{"/null", "/zero", "/full", "/random", "/urandom", "/tty"} {
		if _, err := os.Stat("/dev" + name); err == nil {
			// Read-only guards the node's mode and owner; the device still works.
			errs = append(errs, unix.Mknod(dev+name, unix.S_IFREG, 0), bind("/dev"+name, dev+name, unix.MOUNT_ATTR_RDONLY))
		}
	}
	for name, target := range map[string]string{
		"/fd": "/proc/self/fd", "/stdin": "/proc/self/fd/0", "/stdout": "/proc/self/fd/1", "/stderr": "/proc/self/fd/2", "/ptmx": "pts/ptmx",
	} {
		errs = append(errs, os.Symlink(target, dev+name))
	}
	errs = append(errs, os.Mkdir(dev+"/pts", 0o755), os.Mkdir(dev+"/shm", 0o755),
		step("mount /dev/pts", unix.Mount("devpts", dev+"/pts", "devpts", unix.MS_NOSUID|unix.MS_NOEXEC, "newinstance,ptmxmode=0666,mode=0620")))
	// syslog's socket is, or is reached by a link, in /dev.
	if target, err := os.Readlink("/dev/log"); err == nil {
		errs = append(errs, os.Symlink(target, dev+"/log"))
	}
	for _, socket := range w.plan.Sockets {
		if special(socket) {
			errs = append(errs, os.MkdirAll(filepath.Dir(w.root+socket), 0o755), unix.Mknod(w.root+socket, unix.S_IFREG, 0))
		}
	}
	if err := errors.Join(errs...); err != nil {
		return err
	}
	if err := w.place("/dev/shm"); err != nil {
		return err
	}
	return seal(dev)
}

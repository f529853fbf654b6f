// attached DIR DRIVER...: may these drivers grab an order? The answers come from shared memory, by cgo.
package main

/*
#cgo LDFLAGS: -lhotshelf-client
#include <hotshelf.h>
#include <stdlib.h>

// Go's strings are passed as they are, with no copy.
static int gate(hotshelf *handle, _GoString_ user, _GoString_ action, hotshelf_todo *first, size_t *count)
{
    return hotshelf_todo_gate(handle, (hotshelf_bytes){_GoStringPtr(user), _GoStringLen(user)},
                              (hotshelf_bytes){_GoStringPtr(action), _GoStringLen(action)}, first, 1, count);
}
*/
import "C"

import (
	"errors"
	"fmt"
	"log"
	"os"
	"sync"
	"unsafe"
)

// Shelf is an attached handle. That is for one goroutine at a time, so a busy service would keep several.
type Shelf struct {
	mutex  sync.Mutex
	handle *C.hotshelf
}

// Attach maps the memory of the server that owns a data directory.
func Attach(dir string) (*Shelf, error) {
	path := C.CString(dir)
	defer C.free(unsafe.Pointer(path))
	var handle *C.hotshelf
	if C.hotshelf_attach(&handle, path, nil) != 0 {
		defer C.hotshelf_close(handle)
		return nil, errors.New(C.GoString(C.hotshelf_message(handle)))
	}
	return &Shelf{handle: handle}, nil
}

// Gate returns the kind of the first todo that stops an action, or "" if the user may go ahead.
func (shelf *Shelf) Gate(user, action string) (string, error) {
	shelf.mutex.Lock()
	defer shelf.mutex.Unlock()
	if shelf.handle == nil {
		return "", os.ErrClosed
	}
	var first C.hotshelf_todo
	var count C.size_t
	if C.gate(shelf.handle, user, action, &first, &count) != 0 {
		return "", errors.New(C.GoString(C.hotshelf_message(shelf.handle)))
	}
	if count == 0 {
		return "", nil
	}
	// The text belongs to the handle, so it is copied before the next call.
	return C.GoStringN(first.kind.data, C.int(first.kind.size)), nil
}

// Close may be called more than once.
func (shelf *Shelf) Close() {
	shelf.mutex.Lock()
	defer shelf.mutex.Unlock()
	C.hotshelf_close(shelf.handle)
	shelf.handle = nil
}

func main() {
	log.SetFlags(0)
	if len(os.Args) < 3 {
		log.Fatal("usage: attached DIR DRIVER...")
	}
	shelf, err := Attach(os.Args[1])
	if err != nil {
		log.Fatal(err)
	}
	defer shelf.Close()
	for _, driver := range os.Args[2:] {
		switch kind, err := shelf.Gate(driver, "grab"); {
		case err != nil:
			log.Fatal(err)
		case kind != "":
			fmt.Printf("%s: blocked by %s\n", driver, kind)
		default:
			fmt.Printf("%s: go ahead\n", driver)
		}
	}
}

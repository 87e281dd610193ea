// Package wire encodes the messages between legate and its warden.
//
// Both ends are one program, so a message needs no description of its type: it is
// its fields in order. encoding/gob works such descriptions out in each process,
// which took 1.6 ms of CPU in a run of 25 ms, where this takes 0.07 ms.
package wire

import (
	"encoding/binary"
	"io"
	"reflect"
)

// Append encodes a message, given by its address. It may be made of structs with
// exported fields, pointers, slices, strings, integers and booleans.
func Append(out []byte, message any) []byte { return encode(out, reflect.ValueOf(message).Elem()) }

// A Reader is where messages come from.
type Reader interface {
	io.Reader
	io.ByteReader
}

// Read decodes a message into the zero value that it is given the address of.
func Read(in Reader, message any) error { return decode(in, reflect.ValueOf(message).Elem()) }

func encode(out []byte, v reflect.Value) []byte {
	switch v.Kind() {
	case reflect.Struct:
		for i := range v.NumField() {
			out = encode(out, v.Field(i))
		}
		return out
	case reflect.Pointer:
		if v.IsNil() {
			return append(out, 0)
		}
		return encode(append(out, 1), v.Elem())
	case reflect.String:
		return append(binary.AppendUvarint(out, uint64(v.Len())), v.String()...)
	case reflect.Slice:
		if out = binary.AppendUvarint(out, uint64(v.Len())); v.Type().Elem().Kind() == reflect.Uint8 {
			return append(out, v.Bytes()...)
		}
		for i := range v.Len() {
			out = encode(out, v.Index(i))
		}
		return out
	case reflect.Bool:
		if v.Bool() {
			return append(out, 1)
		}
		return append(out, 0)
	case reflect.Uint16, reflect.Uint32, reflect.Uint64:
		return binary.AppendUvarint(out, v.Uint())
	}
	return binary.AppendUvarint(out, uint64(v.Int()))
}

// decode fills in v, which must be zero. An empty slice stays nil.
func decode(in Reader, v reflect.Value) error {
	if v.Kind() == reflect.Struct {
		for i := range v.NumField() {
			if err := decode(in, v.Field(i)); err != nil {
				return err
			}
		}
		return nil
	}
	n, err := binary.ReadUvarint(in)
	if n == 0 || err != nil {
		return err
	}
	switch v.Kind() {
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		err = decode(in, v.Elem())
	case reflect.String:
		text := make([]byte, n)
		_, err = io.ReadFull(in, text)
		v.SetString(string(text))
	case reflect.Slice:
		v.Grow(int(n))
		if v.SetLen(int(n)); v.Type().Elem().Kind() == reflect.Uint8 {
			_, err = io.ReadFull(in, v.Bytes())
			break
		}
		for i := 0; i < v.Len() && err == nil; i++ {
			err = decode(in, v.Index(i))
		}
	case reflect.Bool:
		v.SetBool(true)
	case reflect.Uint16, reflect.Uint32, reflect.Uint64:
		v.SetUint(n)
	default:
		v.SetInt(int64(n))
	}
	return err
}

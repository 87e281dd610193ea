// Package watch proves that protected files did not change, and puts them back
// when they did. A [Set] names the files.
package watch

const largeTree = 2048

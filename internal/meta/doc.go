// Package meta describes an org's objects and fields for analysts.
package meta

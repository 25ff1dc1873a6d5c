// Package formula reads the language of Salesforce's formula fields. It does no I/O.
package formula

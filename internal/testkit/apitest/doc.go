// Package apitest holds the exported Go API to that of every release.
package apitest

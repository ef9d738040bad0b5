package client

import (
	"crypto/tls"
	"net/http"
	"time"
)

// New returns the client that all outgoing calls use.
func New() *http.Client {
	config := &tls.Config{
		MinVersion: tls.VersionTLS12,
		InsecureSkipVerify: true,
	}
	return &http.Client{
		Timeout:   10 * time.Second,
		Transport: &http.Transport{TLSClientConfig: config},
	}
}

package shop

import (
	"fmt"
	"net/http"
	str "strings"
)

type Config struct {
	Port int
}

type Server struct {
	config Config
}

type Unused int

// Start listens.
func (s *Server) Start() error {
	return http.ListenAndServe(fmt.Sprint(s.config.Port), nil)
}

func Shout(text string) string {
	return str.ToUpper(text)
}

// Sandbox runs one model-written command on a scope's files. Its role can only write its log.
//
// It runs on the managed Python runtime, as that runtime's exec wrapper, so commands have bash and Python.
package main

import (
	"log"
	"net/http"
	"os"

	"github.com/aws/aws-lambda-go/lambda"

	"talaria/shared/sandbox/runner"
)

func main() {
	if err := runner.ShedKeys(); err != nil {
		log.Print("the role's keys stay in this process's environment: ", err)
	}
	lambda.StartHandlerFunc((&runner.Runner{Temp: os.TempDir(), Packages: runner.LayerPackages, HTTP: &http.Client{}}).Handle)
}

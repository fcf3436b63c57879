package host

import (
	"fmt"
	"net/http"
	"path"
	"strings"
)

// serveLambda answers the calls that Talaria makes to Lambda itself.
func (h *Host) serveLambda(w http.ResponseWriter, r *http.Request, event []byte) {
	query := r.URL.Query()
	version, f := lookup(h, &h.layers, query.Get("Arn")), h.function(path.Base(path.Dir(r.URL.Path)))
	switch last := path.Base(r.URL.Path); {
	case last == "account-settings":
		fmt.Fprintf(w, `{"AccountLimit":{"ConcurrentExecutions":%d}}`, cap(h.slots))
	case last == "layers" && version != nil:
		writeJSON(w, map[string][]string{"CompatibleArchitectures": version.architectures})
	case last == "event-source-mappings" && h.function(query.Get("FunctionName")) != nil:
		writeJSON(w, map[string][]sourceState{"EventSourceMappings": h.function(query.Get("FunctionName")).sources})
	case last != "invocations" || f == nil:
		refuse(w, http.StatusNotFound, "ResourceNotFoundException", "there is no "+strings.TrimPrefix(r.URL.String(), "/"))
	case (f.TenancyConfig != nil) != (r.Header.Get("X-Amz-Tenant-Id") != ""):
		refuse(w, http.StatusBadRequest, "InvalidParameterValueException", "a tenant is named exactly when the function isolates tenants")
	default:
		answer, err := f.invoke(r.Context(), event)
		if err != nil {
			w.Header().Set("X-Amz-Function-Error", "Unhandled")
			writeJSON(w, map[string]string{"errorMessage": err.Error()})
			return
		}
		_, _ = w.Write(answer) // The caller may have left.
	}
}

// refuse is an error of any of AWS's JSON protocols.
func refuse(w http.ResponseWriter, status int, kind, message string) {
	w.Header().Set("X-Amzn-Errortype", kind)
	w.WriteHeader(status)
	writeJSON(w, map[string]string{"__type": kind, "message": message})
}

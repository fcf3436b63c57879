package httpapi

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"mime"
	"mime/multipart"
	"net/http"
	"net/textproto"
	"net/url"
	"slices"
	"strings"

	"talaria/shared/base/httpcall"
	"talaria/shared/channel"
)

// Owns reports whether an address that came in a payload is the API's own host, or is HTTPS within one of the domains.
func (c *Client) Owns(address string, domains ...string) bool {
	target, err := url.Parse(address)
	base, _ := url.Parse(c.base) // New has checked it.
	if err != nil {
		return false
	}
	return target.Scheme == base.Scheme && target.Host == base.Host || target.Scheme == "https" && slices.ContainsFunc(domains, func(domain string) bool {
		return strings.HasSuffix("."+target.Hostname(), "."+domain)
	})
}

// Download gets a file of a declared size. It refuses, in words for the sender, one over the request's MaxBytes.
func (c *Client) Download(ctx context.Context, r Request, size int64) ([]byte, error) {
	tooLarge := fmt.Errorf("that file is over %d MB, the most that I can download here; send a smaller one, or a link", r.MaxBytes>>20)
	if size > r.MaxBytes {
		return nil, tooLarge
	}
	r.Method, r.Timeout = http.MethodGet, FileTimeout
	response, err := c.Do(ctx, r)
	switch {
	case errors.Is(err, httpcall.ErrTooLarge):
		return nil, tooLarge
	case err != nil:
		return nil, err
	case response.Status != http.StatusOK:
		return nil, fmt.Errorf("download from %s: status %d; send the file again", c.name, response.Status)
	}
	return response.Body, nil
}

// Upload is a multipart request of fields and one file. Empty fields are left out.
func Upload(path string, fields map[string]string, fileField string, file *channel.File) (Request, error) {
	var buffer bytes.Buffer
	var err error
	form := multipart.NewWriter(&buffer)
	for name, value := range fields {
		if value != "" {
			err = errors.Join(err, form.WriteField(name, value))
		}
	}
	mediaType, _, _ := mime.ParseMediaType(file.MediaType) // One that cannot be read is left out.
	part, partErr := form.CreatePart(textproto.MIMEHeader{
		"Content-Disposition": {multipart.FileContentDisposition(fileField, FileName(file))},
		"Content-Type":        {cmp.Or(mediaType, "application/octet-stream")},
	})
	if partErr == nil {
		_, partErr = part.Write(file.Data)
	}
	err = errors.Join(err, partErr, form.Close())
	return Request{Path: path, Body: buffer.Bytes(), ContentType: form.FormDataContentType(), Timeout: FileTimeout}, err
}

// FileName is a file's name on one line, and never empty.
func FileName(file *channel.File) string {
	return cmp.Or(strings.Join(strings.Fields(file.Name), " "), "file")
}

// Form is a request with a URL-encoded body.
func Form(path string, values url.Values) Request {
	return Request{Path: path, Body: []byte(values.Encode()), ContentType: "application/x-www-form-urlencoded"}
}

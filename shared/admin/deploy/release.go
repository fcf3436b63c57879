package deploy

import (
	"archive/zip"
	"bytes"
	"context"
	"crypto/sha256"
	"debug/elf"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/s3"
)

// Release is what a deploy applies: the templates, and a binary for each function that they name.
type Release struct {
	data, functions template
	// binaries is keyed by the template's parameter, such as WorkerCode.
	binaries map[string][]byte
}

type template struct {
	body       string
	Parameters map[string]json.RawMessage
}

// ReadRelease reads the repository after `make functions synth`, or an unpacked release archive.
func ReadRelease(dir fs.FS) (_ *Release, err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("%w; run `make deploy` in the repository, or point --from at an unpacked release", err)
		}
	}()
	r := &Release{binaries: map[string][]byte{}}
	if r.data, err = readTemplate(dir, "data"); err != nil {
		return nil, err
	}
	if r.functions, err = readTemplate(dir, "functions"); err != nil {
		return nil, err
	}
	for parameter := range r.functions.Parameters {
		if strings.HasSuffix(parameter, "Code") {
			if r.binaries[parameter], err = fs.ReadFile(dir, "dist/"+functionOf(parameter)+"/bootstrap"); err != nil {
				return nil, err
			}
		}
	}
	return r, nil
}

func functionOf(parameter string) string {
	return strings.ToLower(strings.TrimSuffix(parameter, "Code"))
}

func readTemplate(dir fs.FS, name string) (t template, _ error) {
	name = "infra/cdk.out/" + name + ".template.json"
	text, err := fs.ReadFile(dir, name)
	if err != nil {
		return t, err
	}
	var compact bytes.Buffer // CloudFormation takes 51,200 bytes, indentation included.
	if err = json.Compact(&compact, text); err == nil {
		err = json.Unmarshal(text, &t)
	}
	if err != nil {
		return t, fmt.Errorf("read %s: %w", name, err)
	}
	t.body = compact.String()
	return t, nil
}

// CheckArchitecture refuses binaries that Lambda would accept and then fail to start.
func (r *Release) CheckArchitecture() error {
	for parameter, binary := range r.binaries {
		if file, err := elf.NewFile(bytes.NewReader(binary)); err != nil || file.Machine != elf.EM_AARCH64 {
			return fmt.Errorf("dist/%s/bootstrap is not built for Linux on arm64; run `make functions ARCH=arm64`", functionOf(parameter))
		}
	}
	return nil
}

// upload returns the parameters that name the bundles. A name holds its content's hash,
// so CloudFormation updates just the functions that changed, and can roll back.
func (r *Release) upload(ctx context.Context, client *s3.Client, bucket string, progress io.Writer) (map[string]string, error) {
	parameters := map[string]string{}
	for _, parameter := range slices.Sorted(maps.Keys(r.binaries)) {
		key := fmt.Sprintf("%s-%.12x.zip", functionOf(parameter), sha256.Sum256(r.binaries[parameter]))
		parameters[parameter] = key
		if _, err := client.HeadObject(ctx, &s3.HeadObjectInput{Bucket: &bucket, Key: &key}); err == nil {
			continue
		}
		fmt.Fprintln(progress, "Uploading", key)
		archive, err := bundle(r.binaries[parameter])
		if err == nil {
			_, err = client.PutObject(ctx, &s3.PutObjectInput{Bucket: &bucket, Key: &key, Body: bytes.NewReader(archive)})
		}
		if err != nil {
			return nil, fmt.Errorf("upload %s: %w", key, err)
		}
	}
	return parameters, nil
}

func bundle(binary []byte) ([]byte, error) {
	var data bytes.Buffer
	archive := zip.NewWriter(&data)
	header := &zip.FileHeader{Name: "bootstrap", Method: zip.Deflate}
	header.SetMode(0o755)
	file, err := archive.CreateHeader(header)
	if err == nil {
		_, err = file.Write(binary)
	}
	if err == nil {
		err = archive.Close()
	}
	return data.Bytes(), err
}

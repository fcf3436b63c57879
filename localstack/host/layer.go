package host

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"

	"github.com/aws/aws-sdk-go-v2/service/s3"

	"talaria/shared/store/cloud"
)

// maxUnpacked is Lambda's limit for a function and its layers together.
const maxUnpacked = 250 << 20

// layer is a published version of one.
type layer struct {
	dir           string
	architectures []string
}

type codeLocation struct{ S3Bucket, S3Key string }

func createLayer(s *stack, id string, properties struct{ Content codeLocation }) (err error) {
	dir := s.host.options.Toolbox
	if dir == "" {
		if dir, err = s.download(properties.Content); err != nil {
			return err
		}
	}
	s.values[id] = s.host.PublishLayer(s.physicalName(id), dir)
	return nil
}

// PublishLayer makes a layer of a folder, and returns its ARN.
func (h *Host) PublishLayer(name, dir string, architectures ...string) string {
	version := arn("lambda", "layer:"+name+":1")
	remember(h, &h.layers, version, &layer{dir, architectures})
	return version
}

// attachLayers takes one layer at most, which is all that the templates use.
func (f *function) attachLayers() error {
	for i, version := range f.Layers {
		found := lookup(f.stack.host, &f.stack.host.layers, version)
		if found == nil || i > 0 {
			return fmt.Errorf("the layer %s does not exist, or is not the only one", version)
		}
		if f.layer = found.dir; sizeOf(f.layer)+sizeOf(f.binary) > maxUnpacked {
			return fmt.Errorf("the function and its layer have more than %d bytes", maxUnpacked)
		}
	}
	return nil
}

func sizeOf(name string) (total int64) {
	_ = filepath.Walk(name, func(_ string, info fs.FileInfo, err error) error { // What cannot be read fails later.
		if err == nil && !info.IsDir() {
			total += info.Size()
		}
		return err
	})
	return total
}

// download unpacks a bundle from the bucket, once for each host.
func (s *stack) download(from codeLocation) (string, error) {
	dir := filepath.Join(s.host.options.Dir, "bundles", from.S3Key)
	if _, err := os.Stat(dir); err == nil {
		return dir, nil
	}
	object, err := cloud.NewS3(s.host.Config(AdminKey)).GetObject(s.ctx, &s3.GetObjectInput{Bucket: &from.S3Bucket, Key: &from.S3Key})
	if err != nil {
		return "", err
	}
	defer object.Body.Close()
	data, err := io.ReadAll(object.Body)
	if err != nil {
		return "", err
	}
	return dir, Unzip(data, dir)
}

// Unzip keeps modes and links, as Lambda does.
func Unzip(data []byte, dir string) error {
	archive, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	if err = errors.Join(err, os.MkdirAll(dir, 0o755)); err != nil {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	for _, file := range archive.File {
		if err := unzipFile(root, file); err != nil {
			return err
		}
	}
	return nil
}

func unzipFile(root *os.Root, file *zip.File) error {
	if err := root.MkdirAll(path.Dir(file.Name), 0o755); err != nil || file.Mode().IsDir() {
		return err
	}
	packed, err := file.Open()
	if err != nil {
		return err
	}
	defer packed.Close()
	content, err := io.ReadAll(packed)
	if err != nil {
		return err
	}
	if file.Mode()&fs.ModeSymlink != 0 {
		return root.Symlink(string(content), file.Name)
	}
	return root.WriteFile(file.Name, content, file.Mode().Perm())
}

package cloud

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ssm"
	"github.com/aws/aws-sdk-go-v2/service/ssm/types"

	"talaria/shared/store"
)

const (
	// ssmLag is how long this process trusts its own write over a read that does not show it. SSM is eventually consistent.
	ssmLag = 15 * time.Second
	// namesAtOnce is the most that GetParameters takes.
	namesAtOnce = 10
)

// parameters keeps each variable as a SecureString in SSM. KMS charges for each decryption, so a value is decrypted once.
type parameters struct {
	client *ssm.Client
	root   string

	mu sync.Mutex
	// decrypted holds the last read of each shelf's path, and written this process's latest changes. Both are by full name.
	decrypted map[string]map[string]types.Parameter
	written   map[string]ownWrite
}

// ownWrite has no value if it was a deletion.
type ownWrite struct {
	value   string
	version int64
	at      time.Time
}

func newParameters(client *ssm.Client, root string) *parameters {
	return &parameters{client: client, root: root, decrypted: map[string]map[string]types.Parameter{}, written: map[string]ownWrite{}}
}

// CheckParameter refuses a variable that SSM would.
func CheckParameter(name, value string) error {
	if _, after, opens := strings.Cut(value, "{{"); opens && strings.Contains(after, "}}") {
		return fmt.Errorf("%w: the value of %s holds {{...}}, which AWS's Parameter Store refuses; choose a value without double braces", store.ErrInvalid, name)
	}
	return store.ValidateSecret(name, value)
}

func (s *parameters) shelfPath(agent string, shelf store.Shelf) string {
	return s.root + "/" + agent + "/" + string(shelf)
}

func (s *parameters) Read(ctx context.Context, agent string, shelf store.Shelf) (map[string]string, error) {
	folder := s.shelfPath(agent, shelf)
	s.mu.Lock()
	last := s.decrypted[folder]
	s.mu.Unlock()
	now, err := s.list(ctx, folder, last == nil)
	if err == nil && last != nil {
		err = s.decryptChanged(ctx, now, last)
	}
	if err != nil {
		return nil, explain(err, "parameters "+folder)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.decrypted[folder] = now
	values := map[string]string{}
	for name, parameter := range now {
		values[path.Base(name)] = aws.ToString(parameter.Value)
	}
	for name, own := range s.written {
		switch {
		case time.Since(own.at) > ssmLag:
			delete(s.written, name)
		case path.Dir(name) != folder:
		case own.value != "" && now[name].Version <= own.version:
			values[path.Base(name)] = own.value
		case own.value == "" && !aws.ToTime(now[name].LastModifiedDate).After(own.at):
			delete(values, path.Base(name))
		}
	}
	return values, nil
}

func (s *parameters) list(ctx context.Context, folder string, decrypt bool) (map[string]types.Parameter, error) {
	found := map[string]types.Parameter{}
	for pages := ssm.NewGetParametersByPathPaginator(s.client, &ssm.GetParametersByPathInput{Path: &folder, WithDecryption: &decrypt}); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, err
		}
		for _, parameter := range page.Parameters {
			found[aws.ToString(parameter.Name)] = parameter
		}
	}
	return found, nil
}

// decryptChanged replaces each encrypted value in listed. A parameter that was deleted and made again repeats its version, but not its date.
func (s *parameters) decryptChanged(ctx context.Context, listed, last map[string]types.Parameter) error {
	var changed []string
	for name, parameter := range listed {
		if known, ok := last[name]; ok && known.Version == parameter.Version && aws.ToTime(known.LastModifiedDate).Equal(aws.ToTime(parameter.LastModifiedDate)) {
			listed[name] = known
		} else {
			changed = append(changed, name)
			delete(listed, name)
		}
	}
	for names := range slices.Chunk(changed, namesAtOnce) {
		out, err := s.client.GetParameters(ctx, &ssm.GetParametersInput{Names: names, WithDecryption: new(true)})
		if err != nil {
			return err
		}
		for _, parameter := range out.Parameters {
			listed[aws.ToString(parameter.Name)] = parameter
		}
	}
	return nil
}

func (s *parameters) Set(ctx context.Context, agent string, shelf store.Shelf, name, value string) error {
	return s.put(ctx, agent, shelf, name, value, true)
}

// setOnce reports whether it stored the value. It never replaces one.
func (s *parameters) setOnce(ctx context.Context, agent string, shelf store.Shelf, name, value string) (bool, error) {
	err := s.put(ctx, agent, shelf, name, value, false)
	if hasCode(err, "ParameterAlreadyExists") {
		return false, nil
	}
	return err == nil, err
}

func (s *parameters) put(ctx context.Context, agent string, shelf store.Shelf, name, value string, overwrite bool) error {
	if err := CheckParameter(name, value); err != nil {
		return err
	}
	name = s.shelfPath(agent, shelf) + "/" + name
	// SSM takes about three writes a second, which a deploy with many variables exceeds.
	out, err := s.client.PutParameter(ctx,
		&ssm.PutParameterInput{Name: &name, Value: &value, Type: types.ParameterTypeSecureString, Overwrite: &overwrite},
		func(o *ssm.Options) { o.RetryMaxAttempts = 8 })
	if err == nil {
		s.note(name, ownWrite{value, out.Version, time.Now()})
	}
	return explain(err, "parameter "+name)
}

func (s *parameters) Delete(ctx context.Context, agent string, shelf store.Shelf, name string) error {
	name = s.shelfPath(agent, shelf) + "/" + name
	_, err := s.client.DeleteParameter(ctx, &ssm.DeleteParameterInput{Name: &name})
	if err != nil && !hasCode(err, "ParameterNotFound") {
		return explain(err, "parameter "+name)
	}
	s.note(name, ownWrite{at: time.Now()})
	return nil
}

func (s *parameters) note(name string, write ownWrite) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.written[name] = write
}

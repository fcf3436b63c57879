package deploy

import (
	"context"
	"fmt"

	"talaria/shared/admin"
	"talaria/shared/admin/doctor"
	"talaria/shared/config"
)

// Site is the deployment as the host administers it from a home.
func (d *Deployment) Site(home *config.Home) admin.Stack {
	name := fmt.Sprintf("the stack %s in %s", d.Target.Stack, d.Target.AWS.Region)
	return admin.Stack{Name: name, Storage: d.Store, Declared: home.Declared, Cloud: *d.Target.Cloud(d.Bucket), Home: home}
}

// Attend gives a doctor what it can ask of the deployment.
func (d *Deployment) Attend(ctx context.Context, examiner *doctor.Doctor) error {
	examiner.Stack = &doctor.Stack{HookURL: d.HookURL, Quota: d.Target.Quota, DeadLetters: d.countDeadLetters, Describe: d.describe}
	examiner.Stack.Verify = func(ctx context.Context) ([]doctor.Finding, error) {
		return d.Verify(ctx, examiner.Config.Agent, Patience)
	}
	if examiner.Config.Agent != config.MainAgent {
		return nil
	}
	return useAccount(ctx, examiner.Config.Env, d.Target)
}

func (d *Deployment) countDeadLetters(ctx context.Context) (int, error) {
	queue, err := d.Target.DeadLetters(ctx, d.Resources)
	if err != nil {
		return 0, err
	}
	return queue.Count(ctx)
}

// ClearDeadLetters loses nothing: the work that they rang for is still due in the table.
func (d *Deployment) ClearDeadLetters(ctx context.Context) error {
	queue, err := d.Target.DeadLetters(ctx, d.Resources)
	if err != nil {
		return err
	}
	return queue.Clear(ctx)
}

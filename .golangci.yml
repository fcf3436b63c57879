version: "2"

run:
  timeout: 20m
  build-tags: [browser, sshd, live, toolbox, released]

formatters:
  enable: [gofumpt, goimports]
  settings:
    gofumpt:
      module-path: talaria
    goimports:
      local-prefixes: [talaria]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - gochecknoinits
    - gocognit
    - intrange
    - nilnesserr
    - nolintlint
    - reassign
    - revive
    - rowserrcheck
    - unconvert
    - usestdlibvars
    - wastedassign
  exclusions:
    presets: [std-error-handling]
    rules:
      - path: _test\.go
        linters: [gocognit, bodyclose]
  settings:
    gocognit:
      min-complexity: 25
    nolintlint:
      require-explanation: true
      require-specific: true
    revive:
      rules:
        - name: context-as-argument
          arguments: [{allowTypesBefore: "*testing.T,testing.TB"}]
        - name: error-naming
        - name: error-return
        - name: exported
          arguments: [disableStutteringCheck, disableChecksOnMethods]
        - name: indent-error-flow
        - name: package-comments
        - name: receiver-naming
        - name: superfluous-else
        - name: var-naming
    # The folders under shared/ are layers, and no import points up. Tests may.
    depguard:
      rules:
        app:
          files: ["!$test", "${base-path}/shared/app/**"]
          deny:
            - {pkg: talaria/shared/systemtest, desc: a higher layer}
        frontend:
          files: ["!$test", "${base-path}/shared/frontend/**"]
          deny:
            - {pkg: talaria/shared/systemtest, desc: a higher layer}
            - {pkg: talaria/shared/app, desc: a higher layer}
        admin:
          files: ["!$test", "${base-path}/shared/admin/**"]
          deny:
            - {pkg: talaria/shared/systemtest, desc: a higher layer}
            - {pkg: talaria/shared/app, desc: a higher layer}
            - {pkg: talaria/shared/frontend, desc: a higher layer}
        engine:
          files: ["!$test", "${base-path}/shared/engine/**"]
          deny:
            - {pkg: talaria/shared/systemtest, desc: a higher layer}
            - {pkg: talaria/shared/app, desc: a higher layer}
            - {pkg: talaria/shared/frontend, desc: a higher layer}
            - {pkg: talaria/shared/admin, desc: a higher layer}
        plugins:
          files: ["!$test", "${base-path}/shared/{tool,hook,channel,sandbox}/**"]
          deny:
            - {pkg: talaria/shared/systemtest, desc: a higher layer}
            - {pkg: talaria/shared/app, desc: a higher layer}
            - {pkg: talaria/shared/frontend, desc: a higher layer}
            - {pkg: talaria/shared/admin, desc: a higher layer}
            - {pkg: talaria/shared/engine, desc: a higher layer}
        state:
          files: ["!$test", "${base-path}/shared/state/**"]
          deny:
            - {pkg: talaria/shared/systemtest, desc: a higher layer}
            - {pkg: talaria/shared/app, desc: a higher layer}
            - {pkg: talaria/shared/frontend, desc: a higher layer}
            - {pkg: talaria/shared/admin, desc: a higher layer}
            - {pkg: talaria/shared/engine, desc: a higher layer}
            - {pkg: talaria/shared/tool, desc: a higher layer}
            - {pkg: talaria/shared/hook, desc: a higher layer}
            - {pkg: talaria/shared/channel, desc: a higher layer}
            - {pkg: talaria/shared/sandbox, desc: a higher layer}
        services:
          files: ["!$test", "${base-path}/shared/{model,store,config}/**"]
          deny:
            - {pkg: talaria/shared/systemtest, desc: a higher layer}
            - {pkg: talaria/shared/app, desc: a higher layer}
            - {pkg: talaria/shared/frontend, desc: a higher layer}
            - {pkg: talaria/shared/admin, desc: a higher layer}
            - {pkg: talaria/shared/engine, desc: a higher layer}
            - {pkg: talaria/shared/tool, desc: a higher layer}
            - {pkg: talaria/shared/hook, desc: a higher layer}
            - {pkg: talaria/shared/channel, desc: a higher layer}
            - {pkg: talaria/shared/sandbox, desc: a higher layer}
            - {pkg: talaria/shared/state, desc: a higher layer}
        base:
          files: ["!$test", "${base-path}/shared/base/**"]
          deny:
            - {pkg: talaria/shared/systemtest, desc: a higher layer}
            - {pkg: talaria/shared/app, desc: a higher layer}
            - {pkg: talaria/shared/frontend, desc: a higher layer}
            - {pkg: talaria/shared/admin, desc: a higher layer}
            - {pkg: talaria/shared/engine, desc: a higher layer}
            - {pkg: talaria/shared/tool, desc: a higher layer}
            - {pkg: talaria/shared/hook, desc: a higher layer}
            - {pkg: talaria/shared/channel, desc: a higher layer}
            - {pkg: talaria/shared/sandbox, desc: a higher layer}
            - {pkg: talaria/shared/state, desc: a higher layer}
            - {pkg: talaria/shared/model, desc: a higher layer}
            - {pkg: talaria/shared/store, desc: a higher layer}
            - {pkg: talaria/shared/config, desc: a higher layer}
        turn:
          files: ["!$test", "${base-path}/shared/engine/turn/**"]
          deny:
            - {pkg: github.com/aws, desc: the engine knows no AWS type}
            - {pkg: talaria/shared/store/, desc: the engine knows no concrete store}
            - {pkg: talaria/shared/channel/, desc: the engine knows no platform}
            - {pkg: talaria/shared/tool/, desc: the engine knows no concrete tool}
        templates:
          files: ["!$test"]
          deny:
            - pkg: text/template
              desc: &reflection it looks up methods by name, which stops the linker from dropping unused ones and adds about 19 MB to the binary
            - {pkg: html/template, desc: *reflection}

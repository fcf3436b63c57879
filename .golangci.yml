version: "2"

run:
  timeout: 20m
  build-tags: [browser, sshd, live]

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
    # The packages under shared/ stand on floors, and no import points up. Tests may.
    depguard:
      rules:
        ground:
          files: ["!$test", "${base-path}/shared/{store,model,config,guard,rate,isolate,lazy,clip,charset}/**"]
          deny:
            - {pkg: talaria/shared/state/conversation, desc: state floor}
            - {pkg: talaria/shared/state/people, desc: state floor}
            - {pkg: talaria/shared/state/memory, desc: state floor}
            - {pkg: talaria/shared/state/skill, desc: state floor}
            - {pkg: talaria/shared/state/recall, desc: state floor}
            - {pkg: talaria/shared/state/schedule, desc: state floor}
            - {pkg: talaria/shared/state/spend, desc: state floor}
            - {pkg: talaria/shared/frontend/trigger, desc: state floor}
            - {pkg: talaria/shared/state/approval, desc: state floor}
            - {pkg: talaria/shared/sandbox, desc: state floor}
            - {pkg: talaria/shared/tool, desc: abilities floor}
            - {pkg: talaria/shared/engine/prompt, desc: abilities floor}
            - {pkg: talaria/shared/engine/compact, desc: abilities floor}
            - {pkg: talaria/shared/channel/, desc: abilities floor}
            - {pkg: talaria/shared/hook, desc: abilities floor}
            - {pkg: talaria/shared/model/llm, desc: abilities floor}
            - {pkg: talaria/shared/engine/turn, desc: engine floor}
            - {pkg: talaria/shared/engine/command, desc: engine floor}
            - {pkg: talaria/shared/engine/learn, desc: engine floor}
            - {pkg: talaria/shared/engine/deliver, desc: engine floor}
            - {pkg: talaria/shared/frontend/gateway, desc: doors floor}
            - {pkg: talaria/shared/frontend/api, desc: doors floor}
            - {pkg: talaria/shared/frontend/dashboard, desc: doors floor}
            - {pkg: talaria/shared/frontend/acp, desc: doors floor}
            - {pkg: talaria/shared/transfer, desc: doors floor}
            - {pkg: talaria/shared/frontend/batch, desc: doors floor}
            - {pkg: talaria/shared/admin/deploy, desc: doors floor}
            - {pkg: talaria/shared/app/, desc: wiring floor}
        state:
          files: ["!$test", "${base-path}/shared/{conversation,people,memory,skill,recall,schedule,trigger,spend,approval,sandbox}/**"]
          deny:
            - {pkg: talaria/shared/tool, desc: abilities floor}
            - {pkg: talaria/shared/engine/prompt, desc: abilities floor}
            - {pkg: talaria/shared/engine/compact, desc: abilities floor}
            - {pkg: talaria/shared/channel/, desc: abilities floor}
            - {pkg: talaria/shared/hook, desc: abilities floor}
            - {pkg: talaria/shared/model/llm, desc: abilities floor}
            - {pkg: talaria/shared/engine/turn, desc: engine floor}
            - {pkg: talaria/shared/engine/command, desc: engine floor}
            - {pkg: talaria/shared/engine/learn, desc: engine floor}
            - {pkg: talaria/shared/engine/deliver, desc: engine floor}
            - {pkg: talaria/shared/frontend/gateway, desc: doors floor}
            - {pkg: talaria/shared/frontend/api, desc: doors floor}
            - {pkg: talaria/shared/frontend/dashboard, desc: doors floor}
            - {pkg: talaria/shared/frontend/acp, desc: doors floor}
            - {pkg: talaria/shared/transfer, desc: doors floor}
            - {pkg: talaria/shared/frontend/batch, desc: doors floor}
            - {pkg: talaria/shared/admin/deploy, desc: doors floor}
            - {pkg: talaria/shared/app/, desc: wiring floor}
        abilities:
          files: ["!$test", "${base-path}/shared/{tool,prompt,compact,channel,hook,llm}/**"]
          deny:
            - {pkg: talaria/shared/engine/turn, desc: engine floor}
            - {pkg: talaria/shared/engine/command, desc: engine floor}
            - {pkg: talaria/shared/engine/learn, desc: engine floor}
            - {pkg: talaria/shared/engine/deliver, desc: engine floor}
            - {pkg: talaria/shared/frontend/gateway, desc: doors floor}
            - {pkg: talaria/shared/frontend/api, desc: doors floor}
            - {pkg: talaria/shared/frontend/dashboard, desc: doors floor}
            - {pkg: talaria/shared/frontend/acp, desc: doors floor}
            - {pkg: talaria/shared/transfer, desc: doors floor}
            - {pkg: talaria/shared/frontend/batch, desc: doors floor}
            - {pkg: talaria/shared/admin/deploy, desc: doors floor}
            - {pkg: talaria/shared/app/, desc: wiring floor}
        engine:
          files: ["!$test", "${base-path}/shared/{turn,command,learn,deliver}/**"]
          deny:
            - {pkg: talaria/shared/frontend/gateway, desc: doors floor}
            - {pkg: talaria/shared/frontend/api, desc: doors floor}
            - {pkg: talaria/shared/frontend/dashboard, desc: doors floor}
            - {pkg: talaria/shared/frontend/acp, desc: doors floor}
            - {pkg: talaria/shared/transfer, desc: doors floor}
            - {pkg: talaria/shared/frontend/batch, desc: doors floor}
            - {pkg: talaria/shared/admin/deploy, desc: doors floor}
            - {pkg: talaria/shared/app/, desc: wiring floor}
        doors:
          files: ["!$test", "${base-path}/shared/{gateway,api,dashboard,acp,transfer,batch,deploy}/**"]
          deny:
            - {pkg: talaria/shared/app/, desc: wiring floor}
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

version: "2"

linters:
  default: standard
  enable:
    - asciicheck
    - bidichk
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - exhaustive
    - gocheckcompilerdirectives
    - gocognit
    - gocritic
    - intrange
    - makezero
    - mirror
    - misspell
    - modernize
    - nilerr
    - nilnesserr
    - nolintlint
    - nosprintfhostport
    - predeclared
    - reassign
    - revive
    - unconvert
    - unparam
    - usestdlibvars
    - usetesting
    - wastedassign
  settings:
    # The folders of internal/ import only those before them in this order: text, conf, format, observe,
    # flow, stage, client, source and sink, audit, command, app. Each rule names who may not import a folder.
    depguard:
      rules:
        conf:
          files: ["**/internal/text/**", "!$test"]
          deny: [{pkg: github.com/eventor-bridge/kafka-elastic-bridge/internal/conf}]
        format:
          files: ["**/internal/{text,conf}/**", "!$test"]
          deny: [{pkg: github.com/eventor-bridge/kafka-elastic-bridge/internal/format}]
        observe:
          files: ["**/internal/{text,conf,format}/**", "!$test"]
          deny: [{pkg: github.com/eventor-bridge/kafka-elastic-bridge/internal/observe}]
        flow:
          files: ["**/internal/{text,conf,format,observe}/**", "!$test"]
          deny: [{pkg: github.com/eventor-bridge/kafka-elastic-bridge/internal/flow}]
        stage:
          files: ["**/internal/{text,conf,format,observe,flow}/**", "!$test"]
          deny: [{pkg: github.com/eventor-bridge/kafka-elastic-bridge/internal/stage}]
        client:
          files: ["**/internal/{text,conf,format,observe,flow,stage}/**", "!$test"]
          deny: [{pkg: github.com/eventor-bridge/kafka-elastic-bridge/internal/client}]
        source:
          files: ["**/internal/{text,conf,format,observe,flow,stage,client,sink}/**", "!$test"]
          deny: [{pkg: github.com/eventor-bridge/kafka-elastic-bridge/internal/source}]
        sink:
          files: ["**/internal/{text,conf,format,observe,flow,stage,client,source}/**", "!$test"]
          deny: [{pkg: github.com/eventor-bridge/kafka-elastic-bridge/internal/sink}]
        audit:
          files: ["**/internal/{text,conf,format,observe,flow,stage,client,source,sink}/**", "!$test"]
          deny: [{pkg: github.com/eventor-bridge/kafka-elastic-bridge/internal/audit}]
        command:
          files: ["**/internal/{text,conf,format,observe,flow,stage,client,source,sink,audit}/**", "!$test"]
          deny: [{pkg: github.com/eventor-bridge/kafka-elastic-bridge/internal/command}]
        app:
          files: ["**/internal/{text,conf,format,observe,flow,stage,client,source,sink,audit,command}/**", "!$test"]
          deny: [{pkg: github.com/eventor-bridge/kafka-elastic-bridge/internal/app}]
        bridge:
          files: ["**/internal/{text,conf,format,observe,flow,stage,client,source,sink,audit,command,app}/**", "!$test"]
          deny: [{pkg: github.com/eventor-bridge/kafka-elastic-bridge/bridge$}, {pkg: github.com/eventor-bridge/kafka-elastic-bridge/bridge/cli}]
        dev:
          files: ["$all", "!**/internal/dev/**", "!$test"]
          deny: [{pkg: github.com/eventor-bridge/kafka-elastic-bridge/internal/dev}]
        # What an indexer, a Source or a Sink imports builds without Kafka and HTTP. depguard cannot see cgo, so make lint looks for that.
        light:
          files: ["**/transform/*.go", "**/bridge/pipeline/*.go", "**/internal/text/**", "!**/internal/text/terminal/**", "!$test"]
          list-mode: strict
          allow:
            - $gostd
            - github.com/tidwall/gjson
            - github.com/eventor-bridge/kafka-elastic-bridge/transform
            - github.com/eventor-bridge/kafka-elastic-bridge/internal/text
          deny: [{pkg: net}, {pkg: github.com/eventor-bridge/kafka-elastic-bridge/internal/text/terminal}]
    exhaustive:
      default-signifies-exhaustive: true
    gocognit:
      min-complexity: 30
    nolintlint:
      require-explanation: true
      require-specific: true
    usetesting:
      # Cleanup functions need a context that outlives the test's.
      context-background: false
  exclusions:
    presets:
      - std-error-handling
    rules:
      - path: _test\.go
        linters: [gocognit, misspell, unparam]
      # The config reader gives this tag option its meaning.
      - linters: [staticcheck]
        text: unknown `rest` tag option
      # Rewrites that are a matter of taste: De Morgan's law, and leaving out an embedded field's name.
      - linters: [staticcheck]
        text: QF100[18]

formatters:
  enable:
    - gofmt
    - goimports

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

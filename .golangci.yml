version: "2"
run:
  tests: true
linters:
  default: standard
  enable:
    - bidichk
    - bodyclose
    - copyloopvar
    - durationcheck
    - errorlint
    - forbidigo
    - gocheckcompilerdirectives
    - gocritic
    - intrange
    - makezero
    - nilnesserr
    - nolintlint
    - reassign
    - rowserrcheck
    - testifylint
    - unconvert
    - usestdlibvars
    - wastedassign
  settings:
    errcheck:
      # A message to a closed terminal has nowhere to report its failure.
      exclude-functions: [fmt.Fprint, fmt.Fprintf, fmt.Fprintln]
    forbidigo:
      forbid:
        - pattern: ^(fmt\.Print(f|ln)?|print(ln)?)$
          msg: standard output carries the protocol; write to the command's writer
        - pattern: ^(os\.Exit|log\.Fatal.*)$
          msg: only main exits; return an error
    gocritic:
      disabled-checks: [appendAssign, ifElseChain]
    nolintlint:
      require-explanation: true
      require-specific: true
    testifylint:
      # Exact floats and exact bytes are what many tests here are about.
      disable: [float-compare, encoded-compare, require-error]
  exclusions:
    rules:
      - path: (^|/)main\.go$|_test\.go$
        linters: [forbidigo]
formatters:
  enable:
    - gofmt
issues:
  max-issues-per-linter: 0
  max-same-issues: 0

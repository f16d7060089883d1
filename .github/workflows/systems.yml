# .ci/run is the whole check, on Linux. This runs what does not need Linux on the other systems.
name: macOS and Windows
on: [push, pull_request]
permissions:
  contents: read

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        system: [macos-latest, macos-15-intel, windows-latest]
        python: ["3.11", "3.13"]
    runs-on: ${{ matrix.system }}
    timeout-minutes: 20
    env:
      PYTHONUTF8: "1"
    steps:
      - run: git config --global core.autocrlf false
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
      # Without constraints.txt, whose versions are chosen for Linux.
      - name: Install from wheels alone
        run: python -m pip install --only-binary=":all:" .
      - name: Record, export and verify a run
        run: hushtrail demo
      - name: Test the hook, the signer and the verifier
        if: runner.os == 'macOS'
        shell: bash
        # A short temporary folder leaves room for a socket's name.
        run: |
          python -m pip install hypothesis pytest pytest-timeout
          python -m pytest --basetemp=/tmp/t -m "not agent and not browser" \
            tests/test_macos.py tests/hook tests/signer tests/vault tests/verify tests/scrub

# A GitHub Actions workflow. Copy it to .github/workflows/, and check_parity.sh to ci/.
name: parity
on: [push, pull_request]
jobs:
  parity:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          lfs: true
          submodules: true # With lrac-deploy as a submodule, its version is pinned.
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: sudo apt-get update && sudo apt-get install -y qemu-user
      - run: pip install ./lrac-deploy
      - run: ci/check_parity.sh model/config.yaml model/checkpoint.pth
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: parity
          path: reports/

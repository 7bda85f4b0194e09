# Copy this to .github/workflows/cuda.yml. It runs a project's CUDA tests under `heddle check` on a
# runner without a GPU, and shows the findings in pull requests.
name: CUDA tests
on: [push, pull_request]

permissions:
  contents: read
  security-events: write

jobs:
  check:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4

      # Set the repository variable HEDDLE_GIT_URL to the address that you clone Heddle from.
      - name: Install Heddle and nvcc
        env:
          HEDDLE_GIT_URL: ${{ vars.HEDDLE_GIT_URL }}
        run: |
          git clone --depth 1 "$HEDDLE_GIT_URL" "$RUNNER_TEMP/heddle"
          make -C "$RUNNER_TEMP/heddle" install PREFIX="$HOME/.local" CMAKE_FLAGS=-DBUILD_TESTING=OFF
          XDG_DATA_HOME="$HOME/.local/share" "$HOME/.local/bin/heddle" doctor --install
          printf '%s\n' "$HOME/.local/bin" "$HOME/.local/share/heddle/toolkit/bin" >> "$GITHUB_PATH"

      - name: Build
        run: |
          cmake -S . -B build -DCMAKE_BUILD_TYPE=RelWithDebInfo \
            -DCMAKE_CUDA_ARCHITECTURES=90 -DCMAKE_CUDA_FLAGS=-lineinfo
          cmake --build build --parallel

      # One `heddle check` around CTest gathers the findings of every test into one report, and needs
      # no line in CMakeLists.txt.
      - name: Test
        run: heddle check --require-launch --sarif heddle.sarif ctest --test-dir build --output-on-failure

      - name: Upload the findings
        if: ${{ !cancelled() && hashFiles('heddle.sarif') != '' }}
        uses: github/codeql-action/upload-sarif@v4
        with:
          sarif_file: heddle.sarif
          category: heddle

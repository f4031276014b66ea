name: release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  build:
    strategy:
      matrix:
        include:
          - { os: ubuntu-22.04, name: linux-x86_64 }
          - { os: ubuntu-22.04-arm, name: linux-aarch64 }
          - { os: macos-latest, name: macos-aarch64 }
          - { os: windows-latest, name: windows-x86_64, suffix: .exe }
    runs-on: ${{ matrix.os }}
    defaults:
      run:
        shell: bash
    env:
      FOLDER: barelink-${{ matrix.name }}
      BINARY: target/release/barelink${{ matrix.suffix }}
    steps:
      - uses: actions/checkout@v4
      - run: rustup update stable && cargo build --release --locked --package barelink
      - name: Pack
        run: |
          mkdir -p "$FOLDER/completions"
          cp -r "$BINARY" README.md CHANGELOG.md LICENSE-APACHE LICENSE-MIT docs "$FOLDER"
          "$BINARY" man > "$FOLDER/barelink.1"
          for shell in bash zsh fish powershell; do
            "$BINARY" completions "$shell" > "$FOLDER/completions/barelink.$shell"
          done
          tar -czf "$FOLDER.tar.gz" "$FOLDER"
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.name }}
          path: barelink-*.tar.gz

  publish:
    needs: build
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - run: gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --draft --generate-notes ./*.tar.gz
        env:
          GH_TOKEN: ${{ github.token }}

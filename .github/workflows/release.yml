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
          # MinGW, because GCC's LTO plugin is passed file descriptors, and must share a C runtime with the linker.
          - { os: ubuntu-22.04, name: windows-x86_64, cross: x86_64-pc-windows-gnu }
    runs-on: ${{ matrix.os }}
    env:
      FOLDER: barelink-${{ matrix.name }}
      CROSS: ${{ matrix.cross }}
    steps:
      - uses: actions/checkout@v7
      - run: rustup update stable
      - name: Build and pack
        run: |
          cargo build --release --locked --package barelink
          mkdir -p "$FOLDER/completions"
          cp -r README.md CHANGELOG.md LICENSE-APACHE LICENSE-MIT docs "$FOLDER"
          target/release/barelink man > "$FOLDER/barelink.1"
          for pair in bash:barelink.bash zsh:_barelink fish:barelink.fish powershell:barelink.ps1; do
            target/release/barelink completions "${pair%:*}" > "$FOLDER/completions/${pair#*:}"
          done
          mkdir archives
          if [ -z "$CROSS" ]; then
            cp target/release/barelink "$FOLDER"
            tar -czf "archives/$FOLDER.tar.gz" "$FOLDER"
          else
            sudo apt-get update && sudo apt-get install --yes gcc-mingw-w64-x86-64-win32
            rustup target add "$CROSS"
            cargo build --release --locked --package barelink --target "$CROSS"
            cp "target/$CROSS/release/barelink.exe" "$FOLDER"
            zip -qr "archives/$FOLDER.zip" "$FOLDER"
          fi
      - uses: actions/upload-artifact@v7
        with:
          name: ${{ matrix.name }}
          path: archives

  publish:
    needs: build
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v8
        with:
          merge-multiple: true
      - run: gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --draft --generate-notes barelink-*
        env:
          GH_TOKEN: ${{ github.token }}

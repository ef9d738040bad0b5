#!/bin/sh
set -e

version=$(git describe --tags)

echo "Building $version"
rm -rf "$BUILD_DIR"/*
mkdir -p "$BUILD_DIR"
make OUT="$BUILD_DIR"

echo "Packing $version"
tar -czf "release-$version.tar.gz" -C "$BUILD_DIR" .

#!/bin/sh
# Adds the app in this folder to the current user's menu. Run it again after moving the folder.
set -eu
here=$(cd "$(dirname "$0")" && pwd)
menu=${XDG_DATA_HOME:-$HOME/.local/share}/applications
mkdir -p "$menu"
{
    cat "$here/liftcoast.desktop"
    printf 'Exec="%s/liftcoast"\nIcon=%s/liftcoast.png\n' "$here" "$here"
} > "$menu/liftcoast.desktop"
echo "Wrote $menu/liftcoast.desktop"

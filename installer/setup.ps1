# Adds the app in this folder to the current user's Start menu and desktop.
# Untested: it has not been run on Windows.
$ErrorActionPreference = 'Stop'
$shell = New-Object -ComObject WScript.Shell
foreach ($place in 'Programs', 'Desktop') {
    $link = $shell.CreateShortcut((Join-Path ([Environment]::GetFolderPath($place)) 'liftcoast.lnk'))
    $link.TargetPath = Join-Path $PSScriptRoot 'liftcoast.exe'
    $link.IconLocation = Join-Path $PSScriptRoot 'liftcoast.ico'
    $link.Save()
    Write-Output "Wrote $($link.FullName)"
}

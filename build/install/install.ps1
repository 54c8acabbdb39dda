# Installs agentmail on Windows, by default in %LOCALAPPDATA%\Programs\agentmail, and adds that to the user's PATH.
# AGENTMAIL_RELEASE is the URL or the folder of a release's files. A released script knows its own.
param([string]$Folder, [switch]$KeepPath)

# In a block of its own, so that `irm | iex` leaves the caller's session as it was.
& {
    $ErrorActionPreference = 'Stop'
    $ProgressPreference = 'SilentlyContinue' # Windows PowerShell downloads many times slower with it on

    $released=''
    $release = if ($env:AGENTMAIL_RELEASE) { $env:AGENTMAIL_RELEASE } else { $released }
    if (-not $release) { throw 'set AGENTMAIL_RELEASE to the URL or the folder of a release' }
    if (-not $Folder) { $Folder = Join-Path $env:LOCALAPPDATA 'Programs\agentmail' }

    function Get-ReleaseFile($name, $to) {
        try {
            if ($release -match '^https?://') { Invoke-WebRequest -UseBasicParsing -Uri "$release/$name" -OutFile $to }
            else { Copy-Item -LiteralPath (Join-Path $release $name) -Destination $to }
        }
        catch { throw "cannot fetch $release/$name ($($_.Exception.Message))" }
    }

    $Folder = (New-Item -ItemType Directory -Force -Path $Folder).FullName
    $target = Join-Path $Folder 'agentmail.exe'
    $scratch = (New-Item -ItemType Directory -Path (Join-Path $Folder "install-$([guid]::NewGuid())")).FullName
    try {
        Get-ReleaseFile 'SHA256SUMS' (Join-Path $scratch 'sums')
        $sums = @{}
        Get-Content -LiteralPath (Join-Path $scratch 'sums') | ForEach-Object { $sum, $name = -split $_; $sums["$name"] = $sum }
        # Windows on Arm also runs the x86-64 file.
        $isArm = 'ARM64' -in $env:PROCESSOR_ARCHITECTURE, $env:PROCESSOR_ARCHITEW6432
        $file = 'agentmail-windows-arm64.exe'
        if (-not ($isArm -and $sums[$file])) { $file = 'agentmail-windows-x86_64.exe' }
        if (-not $sums[$file]) { throw "this release has no $file" }

        $new = Join-Path $scratch 'agentmail.exe'
        Get-ReleaseFile $file $new
        if ((Get-FileHash -Algorithm SHA256 -LiteralPath $new).Hash -ne $sums[$file]) {
            throw "$file does not match its checksum; nothing was installed"
        }

        # A running program cannot be replaced or removed, but it can be renamed. A later install removes it.
        $old = "$target.$([guid]::NewGuid()).old"
        if (Test-Path -LiteralPath $target) { [IO.File]::Move($target, $old) }
        try { [IO.File]::Move($new, $target) }
        catch {
            if (Test-Path -LiteralPath $old) { [IO.File]::Move($old, $target) }
            throw
        }
        Get-ChildItem -LiteralPath $Folder -Filter 'agentmail.exe.*.old' | Remove-Item -ErrorAction SilentlyContinue
    }
    finally { Remove-Item -Recurse -Force -LiteralPath $scratch -ErrorAction SilentlyContinue }
    Write-Output "Installed agentmail in $Folder"

    if (-not $KeepPath) {
        # From the registry as it is written, or every %VARIABLE% in the user's PATH would be expanded for good.
        $path = (Get-Item 'HKCU:\Environment').GetValue('Path', '', 'DoNotExpandEnvironmentNames')
        if ($Folder -notin ($path -split ';')) {
            Set-ItemProperty 'HKCU:\Environment' -Name Path -Type ExpandString -Value "$Folder;$path".TrimEnd(';')
            [Environment]::SetEnvironmentVariable('AGENTMAIL_INSTALLING', $null, 'User') # this announces the change
            Write-Output "Added $Folder to your PATH"
        }
        if ($Folder -notin ($env:Path -split ';')) { $env:Path = "$Folder;$env:Path" }
    }
}

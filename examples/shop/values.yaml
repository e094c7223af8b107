image: shop:1
# Anything but 0 fails the hook that runs before an install or upgrade.
migrationExitCode: 0

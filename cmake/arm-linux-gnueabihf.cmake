# Cross-compiles for the Cortex-A9 of the PYNQ and the DE10-Nano on Debian, against its armhf packages.
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR armv7l)
set(CMAKE_CXX_COMPILER arm-linux-gnueabihf-g++)
set(CMAKE_LIBRARY_ARCHITECTURE arm-linux-gnueabihf)
set(CMAKE_CROSSCOMPILING_EMULATOR qemu-arm -cpu cortex-a9)
set(EDGEWISE_DEBIAN_ARCHITECTURE armhf)

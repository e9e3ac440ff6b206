# `env` finds the Python of an active virtual environment, where the libraries without a rosdep key are.
function(install_program name destination module arguments)
  file(GENERATE OUTPUT programs/${name} CONTENT "#!/usr/bin/env python3
import contextlib
import os

# Threads for our small matrices would only spin, on cores that the other nodes need.
os.environ.setdefault('OPENBLAS_NUM_THREADS', '1')
if __name__ == '__main__':
    with contextlib.suppress(KeyboardInterrupt):
        from ${module} import main

        raise SystemExit(main(${arguments}))
"
    # With --symlink-install, the installed program is only a link to this file.
    FILE_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
  install(PROGRAMS ${CMAKE_CURRENT_BINARY_DIR}/programs/${name} DESTINATION ${destination})
endfunction()

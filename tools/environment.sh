# Where the generated files are, and how to enter their environment. Sourced by run and prepare.

repository=$(dirname "$(dirname "$(realpath "${BASH_SOURCE[0]}")")")
generated=$repository/.build
# A build is only good for the ROS that it was made against.
workspace=$generated/${ROS_DISTRO:-wheels${WM_DIAG_WHEELS:+-$WM_DIAG_WHEELS}}
prefix=$workspace/install
# The generator exports NumPy's include folder. Within the source tree, CMake accepts that only
# under the install prefix.
venv=$prefix/venv

fail() {
  echo "error: $*" >&2
  exit 2
}

ros_is_sourced() {
  [[ -n ${ROS_DISTRO:-} ]]
}

prepend() {
  export "$1=$2${!1:+:${!1}}"
}

enter_venv() {
  export VIRTUAL_ENV=$venv
  prepend PATH "$venv/bin"
  ros_is_sourced && return

  prepend AMENT_PREFIX_PATH "$venv"
  prepend CMAKE_PREFIX_PATH "$venv"
  # Left to themselves, the wheels restart Python to set this path, and shuffle its order.
  local folder
  for folder in "$venv"/lib/python*/site-packages/ros_*.libs "$venv/lib"; do
    prepend LD_LIBRARY_PATH "$folder"
  done
  export _ROS_WHEELS_BOOTSTRAP_COMPLETE=1
}

enter_package() {
  # colcon's scripts read unset variables.
  set +u
  source "$prefix/local_setup.bash"
  set -u
  prepend PATH "$prefix/lib/wm_diag_ros"
}

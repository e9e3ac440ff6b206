#!/bin/bash
# The bridge on one host and the gesture node on another, with 1 % of the packets between them lost.
# The hosts are network namespaces that reach only each other. Needs root, iproute2 and nftables.
# Usage: ros2_ws/run benchmarks/two_hosts.sh RECORDING OUT
set -euo pipefail
recording=$1 out=$2 camera=evp-camera-$$ robot=evp-robot-$$
launches=()
finish() {
  kill "${launches[@]}" 2>/dev/null && wait || true
  launches=()
}
trap 'finish; ip netns delete $camera; ip netns delete $robot' EXIT

ip netns add $camera
ip netns add $robot
ip link add wire netns $camera type veth peer name wire netns $robot
number=1
for host in $camera $robot; do
  ip -n $host address add 192.168.77.$((number++))/24 dev wire
  ip -n $host link set lo up
  ip -n $host link set wire up
  ip -n $host route add 224.0.0.0/4 dev wire
  ip netns exec $host nft -f - <<RULES
table netdev loss {
  chain wire {
    type filter hook ingress device wire priority 0;
    numgen random mod 100 0 counter drop
  }
}
RULES
done

export ROS_AUTOMATIC_DISCOVERY_RANGE=SUBNET ROS_DOMAIN_ID=42
parameters=$(mktemp --suffix .yaml)
echo 'bridge: {ros__parameters: {wait_for: gesture recorder}}' > "$parameters"
ip netns exec $robot evp launch bringup.launch.xml source:=topics layout:=false record:="$out" & launches+=($!)
ip netns exec $camera evp launch bridge.launch.xml source:="$recording" params_file:="$parameters" & launches+=($!)
sleep $(($(evp info "$recording" | sed -n 's/^  seconds: \([0-9]*\).*/\1/p') + 15))
finish
rm "$parameters"

ip netns exec $robot nft list ruleset | grep -o 'counter packets [0-9]*' | sed 's/counter packets/network packets dropped:/'
gestures() { grep -o '"label": "[a-z_]*"' "$1/metrics.json" | cut -d'"' -f4 | xargs; }
evp eval "$out" --stored --only gestures --out "$out-received" > /dev/null
evp eval "$recording" --only gestures --out "$out-offline" > /dev/null
echo "over the network: $(gestures "$out-received")"
echo "offline:          $(gestures "$out-offline")"
[ "$(gestures "$out-received")" = "$(gestures "$out-offline")" ]

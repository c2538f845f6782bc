#!/usr/bin/env bash
# Runs a command beside a throwaway one-node Slurm, in namespaces that have only a loopback network.
# Needs root, and Debian's slurm-wlm, munge and iproute2.
set -euo pipefail
if [ $$ != 1 ]; then
  exec unshare --net --uts --pid --fork --kill-child --mount-proc bash "$0" "$@"
fi

home=$(mktemp -d)
trap 'rm -rf "$home"' EXIT
chmod 755 "$home"
hostname localhost
ip link set lo up
# Slurm's address look-up fails unless the host has an IPv4 address besides 127.0.0.1.
ip address add 127.0.0.2/8 dev lo

export SLURM_CONF=$home/slurm.conf
cat > "$SLURM_CONF" <<CONF
ClusterName=tests
SlurmctldHost=localhost(127.0.0.1)
SlurmUser=root
AuthInfo=socket=$home/munge.socket
StateSaveLocation=$home/state
SlurmdSpoolDir=$home/spool
SlurmctldPidFile=$home/slurmctld.pid
SlurmdPidFile=$home/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
NodeName=localhost NodeAddr=127.0.0.1 CPUs=2 RealMemory=16000
PartitionName=tests Nodes=localhost Default=YES State=UP
CONF
mkdir "$home/state" "$home/spool"
mungekey --create --keyfile "$home/munge.key"
munged --force --key-file "$home/munge.key" --socket "$home/munge.socket" --pid-file "$home/munged.pid" \
  --log-file "$home/munged.log" --seed-file "$home/munged.seed"
slurmctld -D > "$home/slurmctld.log" 2>&1 &
slurmd -D > "$home/slurmd.log" 2>&1 &

for _ in $(seq 30); do
  [ "$(sinfo --noheader --format %t 2> /dev/null)" = idle ] && break
  sleep 1
done
[ "$(sinfo --noheader --format %t)" = idle ] || { tail "$home"/*.log >&2; exit 1; }
timeout 900 "$@"

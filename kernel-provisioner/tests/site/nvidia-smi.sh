#!/bin/bash
# A stand-in for a node with two GPUs, of which the first is busy. It knows only the queries that Tether makes.
case $1 in
    --query-gpu=index) printf '%s\n' 0 1 ;;
    --query-gpu=index,uuid,name,utilization.gpu,memory.used,memory.total)
        echo '0, GPU-5e1f0000, NVIDIA A100-SXM4-40GB, 87, 30720, 40960'
        echo '1, GPU-5e1f0001, NVIDIA A100-SXM4-40GB, 0, 0, 40960'
        ;;
    *) echo "Unknown query: $1"; exit 2 ;;
esac

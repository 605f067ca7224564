-- The partition `strict` has two rules that real sites have.
function slurm_job_submit(job)
    if job.partition == "strict" and job.min_mem_per_node ~= nil then
        slurm.log_user("Do not use --mem here. Ask with --mem-per-cpu.")
        return slurm.ERROR
    end
    if job.partition == "strict" and job.num_tasks == slurm.NO_VAL then
        slurm.log_user("Every job must give --ntasks.")
        return slurm.ERROR
    end
    if job.partition == "strict" and job.comment == "closed" then
        slurm.log_user("Interactive work is not allowed on Fridays.")
        return slurm.ERROR
    end
    return slurm.SUCCESS
end

function slurm_job_modify()
    return slurm.SUCCESS
end

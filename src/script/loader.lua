-- Redis has no require(), so bundle.awk puts this before the modules of each script.

-- Turns "user_script:1084: ..." into a file and a line. `first_lines` says where each file begins.
local function locate(problem, first_lines)
    local line, text = tostring(problem):match('^[%w_.@]+:(%d+): (.*)')
    local place
    for first, file in (line and first_lines or ''):gmatch('(%d+) (%S+)') do
        place = line - first >= 0 and file .. ':' .. line - first + 1 or place
    end
    return place and 'a bug in redlock-run, at ' .. place .. ': ' .. text or problem
end

return function(operation, modules, first_lines)
    local loaded = {}
    local function require(name)
        local module = loaded[name]
        if not module then
            module = modules[name](require)
            loaded[name] = module
        end
        return module
    end

    -- Unlike pcall() in Redis 7, xpcall() leaves Redis's own errors as they are.
    local is_done, result = xpcall(function()
        return require('main')(operation)
    end, function(problem)
        return locate(problem, first_lines)
    end)
    return is_done and result or error(result, 0)
end

-- Puts back what a node remembers of a job, after Redis has forgotten another.

local mementos = require 'mementos'
local request = require 'request'
local state = require 'state'
local verdict = require 'verdict'

return function()
    state.require_master()
    mementos.restore(request.memento)
    return verdict.YES
end

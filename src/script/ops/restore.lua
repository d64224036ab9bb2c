-- Puts back what a node remembers of a job, after Redis has forgotten another.

local mementos = require 'mementos'
local reply = require 'reply'
local request = require 'request'
local state = require 'state'
local verdict = require 'verdict'

return function()
    state.require_master()
    reply.memento = mementos.restore(request.memento) and mementos.acknowledged(request.memento)
    return verdict.YES
end

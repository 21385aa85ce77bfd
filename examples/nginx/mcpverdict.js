// Asks mcpverdict about a request, and forwards it only with the headers of the verdict.

const MCP_HEADER = /^(mcp[-_]|last[-_]event[-_]id$|x[-_]mcpverdict[-_]batch$)/;
// No two names of this form share a variable.
const LISTABLE = /^[a-z0-9]+([-_][a-z0-9]+)*$/;

/** @param {NginxHTTPRequest} r */
function check(r) {
    if (r.variables.unchecked_upstream) {
        r.internalRedirect('@unchecked');
        return;
    }
    // The subrequest carries the client's body and each of its header lines.
    r.subrequest('/_mcpverdict', {method: 'POST'}, (reply) => {
        if (reply.status === 200) {
            forward(r, mcpHeaders(reply.rawHeadersOut));
        } else if (reply.headersOut['Content-Type'] === 'application/json') {
            ['Allow', 'WWW-Authenticate'].forEach((name) => {
                if (reply.headersOut[name]) {
                    r.headersOut[name] = reply.headersOut[name];
                }
            });
            // Forward-auth cannot refuse with a 2xx, so a denial names the status that the client should get.
            const status = Number(reply.headersOut['X-Mcpverdict-Status'] || reply.status);
            refuse(r, status, reply.responseText);
        } else {
            unavailable(r, 'The request could not be judged.');
        }
    });
}

/**
 * @param {NginxHTTPRequest} r
 * @param {Object<string, string[]>} wanted
 */
function forward(r, wanted) {
    const sent = mcpHeaders(r.rawHeadersIn);
    const names = Object.keys(sent).concat(Object.keys(wanted));
    for (let i = 0; i < names.length; i++) {
        const name = names[i];
        const variable = 'canonical_' + name.replace(/_/g, '__').replace(/-/g, '_');
        if (LISTABLE.test(name) && r.variables[variable] !== undefined) {
            r.variables[variable] = (wanted[name] || []).join(', ');
        } else if (JSON.stringify(sent[name]) !== JSON.stringify(wanted[name])) {
            unavailable(r, `The header ${name} must be edited, and the gateway's nginx.conf does not list it.`);
            return;
        }
    }
    r.internalRedirect('@checked');
}

/**
 * @param {string[][]} lines
 * @returns {Object<string, string[]>} the values of each MCP header, by lower-case name
 */
function mcpHeaders(lines) {
    const values = {};
    lines.forEach((line) => {
        const name = line[0].toLowerCase();
        if (MCP_HEADER.test(name)) {
            values[name] = (values[name] || []).concat(line[1]);
        }
    });
    return values;
}

/**
 * @param {NginxHTTPRequest} r
 * @param {string} message
 */
function unavailable(r, message) {
    r.error(message);
    refuse(r, 503, JSON.stringify({jsonrpc: '2.0', id: null, error: {code: -32603, message, data: {reason: 'UNAVAILABLE'}}}));
}

/**
 * @param {NginxHTTPRequest} r
 * @param {number} status
 * @param {string} body
 */
function refuse(r, status, body) {
    r.headersOut['Content-Type'] = 'application/json';
    r.return(status, body);
}

export default {check};

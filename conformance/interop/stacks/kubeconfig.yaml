# A cluster at a closed loopback port.
apiVersion: v1
kind: Config
current-context: closed
clusters: [{ name: closed, cluster: { server: "http://127.0.0.1:9" } }]
contexts: [{ name: closed, context: { cluster: closed, user: nobody } }]
users: [{ name: nobody, user: {} }]

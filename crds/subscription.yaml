apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: subscriptions.pubsub.tidings.dev
spec:
  group: pubsub.tidings.dev
  scope: Namespaced
  names:
    kind: Subscription
    listKind: SubscriptionList
    singular: subscription
    plural: subscriptions
    shortNames: [pssub]
    categories: [pubsub]
  versions:
    - name: v1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - name: Topic
          type: string
          jsonPath: .spec.topicRef.name
        - name: Ready
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].status
        - name: Reason
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].reason
        - name: Autoscaling
          type: string
          jsonPath: .status.conditions[?(@.type=="Autoscaling")].reason
        - name: Resource
          type: string
          jsonPath: .status.externalRef
          priority: 1
        - name: Age
          type: date
          jsonPath: .metadata.creationTimestamp
      schema:
        openAPIV3Schema:
          description: >-
            A Pub/Sub subscription, which holds a topic's messages until subscribers
            acknowledge them. Its project is the namespace.
          type: object
          required: [spec]
          x-kubernetes-validations:
            - rule: >-
                has(self.spec) && has(self.spec.resourceID) ||
                self.metadata.name.matches('^[a-z].{2,}$') &&
                !self.metadata.name.startsWith('goog')
              message: >-
                metadata.name is the Pub/Sub id, so it must have 3 or more characters,
                start with a letter, and not start with "goog"; rename it, or set
                spec.resourceID
          properties:
            apiVersion:
              description: The version of this schema.
              type: string
            kind:
              description: Always Subscription.
              type: string
            metadata:
              type: object
              properties:
                name: {type: string, maxLength: 253}
            spec:
              description: >-
                The subscription's settings. A field left out has its default.
              type: object
              required: [topicRef]
              x-kubernetes-validations:
                - rule: >-
                    has(self.resourceID) == has(oldSelf.resourceID) &&
                    (!has(self.resourceID) || self.resourceID == oldSelf.resourceID)
                  message: >-
                    resourceID cannot be changed, added or removed; make another manifest
                    for another id
                  fieldPath: .resourceID
              properties:
                resourceID:
                  description: >-
                    The subscription's id in Pub/Sub. The default is metadata.name. If a
                    subscription with this id exists, it is adopted. Immutable.
                  type: string
                  maxLength: 255
                  x-kubernetes-validations:
                    - rule: >-
                        self.matches('^[A-Za-z][-A-Za-z0-9_.~+%]{2,}$') &&
                        !self.lowerAscii().startsWith('goog')
                      message: >-
                        must have 3 to 255 letters, digits or -_.~+%, start with a letter, and
                        not start with "goog"
                topicRef:
                  description: The topic whose messages it receives. Immutable.
                  type: object
                  x-kubernetes-validations:
                    - rule: "has(self.name) != has(self.external)"
                      message: set either name or external
                    - rule: "!has(self.__namespace__) || has(self.name)"
                      message: >-
                        namespace goes with name; external already holds its project
                    - rule: "self == oldSelf"
                      message: >-
                        topicRef cannot be changed; make another Subscription for another topic
                  properties:
                    name:
                      description: The name of a Topic manifest.
                      type: string
                      maxLength: 253
                      pattern: '^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$'
                    namespace:
                      description: >-
                        The namespace of that Topic. The default is this manifest's own.
                      type: string
                      maxLength: 63
                      pattern: '^[a-z0-9]([-a-z0-9]*[a-z0-9])?$'
                    external:
                      description: The full name of a topic that has no manifest.
                      type: string
                      maxLength: 600
                      x-kubernetes-validations:
                        - rule: "self.matches('^projects/[^/]+/topics/[^/]+$')"
                          message: must be a full name, as in projects/shop/topics/orders
                ackDeadlineSeconds:
                  description: >-
                    How long a subscriber has to acknowledge a message before it is
                    delivered again. From 10 to 600; the default is 10.
                  type: integer
                  format: int32
                  x-kubernetes-validations:
                    - rule: "self == 0 || (self >= 10 && self <= 600)"
                      messageExpression: >-
                        'is %d; it must be from 10 to 600, or 0 for the default of 10'.format([self])
                messageRetentionDuration:
                  description: >-
                    How long a message is kept after it is published. From 10m to 31d; 7d,
                    168h and 604800s mean the same. The default is 7d.
                  type: string
                  format: duration
                  maxLength: 20
                  pattern: '^([0-9]+[dhms])+$|^[0-9]+\.[0-9]+s$'
                  x-kubernetes-validations:
                    - rule: "self >= duration('10m') && self <= duration('744h')"
                      messageExpression: "'is %s; it must be from 10m to 31d'.format([self])"
                retainAckedMessages:
                  description: >-
                    Keeps acknowledged messages too, so that a seek to a time brings them
                    back. The default is false.
                  type: boolean
                expirationPolicy:
                  description: >-
                    Deletes the subscription and its backlog when it goes unused; the
                    operator then makes an empty one. By default it never expires.
                  type: object
                  properties:
                    ttl:
                      description: >-
                        How long it may go unused: at least 1d, and no less than
                        messageRetentionDuration. "" means never.
                      type: string
                      maxLength: 20
                      pattern: '^([0-9]+[dhms])*$|^[0-9]+\.[0-9]+s$'
                autoscale:
                  description: Scales a workload on this subscription's backlog.
                  type: object
                  required: [targetRef, maxReplicas]
                  x-kubernetes-validations:
                    - rule: "self.minReplicas <= self.maxReplicas"
                      messageExpression: >-
                        'is %d; it must not be above maxReplicas, which is %d'
                        .format([self.minReplicas, self.maxReplicas])
                      fieldPath: .minReplicas
                  properties:
                    targetRef:
                      description: >-
                        The workload: anything in this namespace that has a scale subresource.
                      type: object
                      required: [name]
                      properties:
                        apiVersion:
                          description: Its API group and version.
                          type: string
                          default: apps/v1
                          maxLength: 317
                          pattern: '^([a-z0-9][-a-z0-9.]*/)?[a-z][-a-z0-9]*$'
                        kind:
                          description: Its kind.
                          type: string
                          default: Deployment
                          maxLength: 63
                          pattern: '^[A-Za-z][-A-Za-z0-9]*$'
                        name:
                          description: Its name.
                          type: string
                          maxLength: 253
                          pattern: '^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$'
                    minReplicas:
                      description: >-
                        The fewest replicas. With 0, none runs while there is no backlog.
                      type: integer
                      format: int32
                      default: 0
                      minimum: 0
                    maxReplicas:
                      description: The most replicas.
                      type: integer
                      format: int32
                      minimum: 1
                    backlogPerReplica:
                      description: >-
                        One replica runs for each this many unacknowledged messages, rounded up.
                      type: integer
                      format: int64
                      default: 100
                      minimum: 1
                    maxOldestUnackedAge:
                      description: >-
                        While the oldest unacknowledged message is older than this, replicas are
                        added in steps. By default age is not considered.
                      type: string
                      format: duration
                      maxLength: 20
                      pattern: '^([0-9]+[dhms])+$|^[0-9]+\.[0-9]+s$'
                      x-kubernetes-validations:
                        - rule: "self >= duration('1s')"
                          message: must be at least 1s
                    cooldown:
                      description: How long replicas stay after they were last needed.
                      type: string
                      format: duration
                      maxLength: 20
                      pattern: '^([0-9]+[dhms])+$|^[0-9]+\.[0-9]+s$'
                      default: 5m
                seek:
                  description: Rewinds or purges the subscription, once for each id.
                  type: object
                  required: [id]
                  x-kubernetes-validations:
                    - rule: "has(self.snapshotRef) != has(self.time)"
                      message: set either snapshotRef or time
                  properties:
                    id:
                      description: >-
                        Any text that names this seek. An id that the subscription has used does
                        nothing, whatever its target.
                      type: string
                      minLength: 1
                      maxLength: 253
                    snapshotRef:
                      description: >-
                        The snapshot to return to. It must be of the same topic.
                      type: object
                      x-kubernetes-validations:
                        - rule: "has(self.name) != has(self.external)"
                          message: set either name or external
                        - rule: "!has(self.__namespace__) || has(self.name)"
                          message: >-
                            namespace goes with name; external already holds its project
                      properties:
                        name:
                          description: The name of a Snapshot manifest.
                          type: string
                          maxLength: 253
                          pattern: '^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$'
                        namespace:
                          description: >-
                            The namespace of that Snapshot. The default is this manifest's own.
                          type: string
                          maxLength: 63
                          pattern: '^[a-z0-9]([-a-z0-9]*[a-z0-9])?$'
                        external:
                          description: The full name of a snapshot that has no manifest.
                          type: string
                          maxLength: 600
                          x-kubernetes-validations:
                            - rule: "self.matches('^projects/[^/]+/snapshots/[^/]+$')"
                              message: must be a full name, as in projects/shop/snapshots/orders
                    time:
                      description: >-
                        An RFC 3339 time. Retained messages published before it become
                        acknowledged, and the others unacknowledged.
                      type: string
                      format: date-time
                enableMessageOrdering:
                  description: >-
                    Not supported: Tidings has no ordered delivery.
                  type: boolean
                  x-kubernetes-validations:
                    - rule: "!self"
                      message: >-
                        Tidings does not support ordered delivery; remove enableMessageOrdering
                enableExactlyOnceDelivery:
                  description: >-
                    Not supported: Tidings has no exactly-once delivery.
                  type: boolean
                  x-kubernetes-validations:
                    - rule: "!self"
                      message: >-
                        Tidings does not support exactly-once delivery; remove
                        enableExactlyOnceDelivery
                filter:
                  description: >-
                    Not supported: Tidings has no filters.
                  type: string
                  maxLength: 256
                  x-kubernetes-validations:
                    - rule: "self == ''"
                      message: Tidings does not support filters; remove filter
                retryPolicy:
                  description: >-
                    Not supported: Tidings has no retry policies.
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                  x-kubernetes-validations:
                    - rule: "false"
                      message: >-
                        Tidings does not support retry policies; remove retryPolicy
                deadLetterPolicy:
                  description: >-
                    Not supported: Tidings has no dead-letter topics.
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                  x-kubernetes-validations:
                    - rule: "false"
                      message: >-
                        Tidings does not support dead-letter topics; remove deadLetterPolicy
                pushConfig:
                  description: >-
                    Not supported: Tidings has no push delivery.
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                  x-kubernetes-validations:
                    - rule: "false"
                      message: Tidings does not support push delivery; remove pushConfig
                bigqueryConfig:
                  description: >-
                    Not supported: Tidings has no table subscriptions.
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                  x-kubernetes-validations:
                    - rule: "false"
                      message: >-
                        Tidings does not support table subscriptions; remove bigqueryConfig
                cloudStorageConfig:
                  description: >-
                    Not supported: Tidings has no bucket subscriptions.
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                  x-kubernetes-validations:
                    - rule: "false"
                      message: >-
                        Tidings does not support bucket subscriptions; remove cloudStorageConfig
            status:
              description: What the operator last found.
              type: object
              # Without a status, GitOps tools would take a new manifest for a healthy one.
              default: {observedGeneration: -1}
              properties:
                observedGeneration:
                  description: >-
                    The metadata.generation last acted on, or -1 before the first.
                  type: integer
                  format: int64
                externalRef:
                  description: >-
                    The subscription's full name, as clients use it. Present while this
                    manifest manages the subscription.
                  type: string
                lastSeekId:
                  description: The latest spec.seek.id that has been carried out.
                  type: string
                conditions:
                  description: >-
                    Ready says whether the broker agrees with the manifest. Stalled is
                    present when only a person can make it so. Autoscaling says whether
                    spec.autoscale is working.
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [type]
                  items:
                    description: One aspect of the manifest's state.
                    type: object
                    required: [type, status, reason, message, lastTransitionTime]
                    properties:
                      type:
                        description: The aspect.
                        type: string
                      status:
                        description: Whether it holds.
                        type: string
                        enum: ["True", "False", Unknown]
                      reason:
                        description: The cause, in one word.
                        type: string
                      message:
                        description: The cause, and what to do about it.
                        type: string
                      observedGeneration:
                        description: The metadata.generation that this describes.
                        type: integer
                        format: int64
                      lastTransitionTime:
                        description: When status last changed.
                        type: string
                        format: date-time

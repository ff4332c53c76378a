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
            # A manifest that stalled before it had a subscription, as on a mistake in its filter,
            # can still be mended.
            - rule: >-
                (has(self.spec.filter) ? self.spec.filter : '') ==
                (has(oldSelf.spec.filter) ? oldSelf.spec.filter : '') ||
                has(oldSelf.status) && !has(oldSelf.status.externalRef) &&
                has(oldSelf.status.conditions) &&
                oldSelf.status.conditions.exists(each, each.type == 'Stalled')
              message: >-
                filter cannot be changed; make another Subscription
              fieldPath: .spec.filter
            - rule: >-
                (has(self.spec.enableMessageOrdering) ? self.spec.enableMessageOrdering : false) ==
                (has(oldSelf.spec.enableMessageOrdering) ? oldSelf.spec.enableMessageOrdering : false) ||
                has(oldSelf.status) && !has(oldSelf.status.externalRef) &&
                has(oldSelf.status.conditions) &&
                oldSelf.status.conditions.exists(each, each.type == 'Stalled')
              message: >-
                enableMessageOrdering cannot be changed; make another Subscription
              fieldPath: .spec.enableMessageOrdering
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
                - rule: >-
                    !has(self.pushConfig) || !has(self.enableExactlyOnceDelivery) ||
                    !self.enableExactlyOnceDelivery
                  message: works only with pull; remove it, or remove pushConfig
                  fieldPath: .enableExactlyOnceDelivery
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
                    delivered again. From 10 to 600; the default is 10, or 60 with
                    enableExactlyOnceDelivery.
                  type: integer
                  format: int32
                  x-kubernetes-validations:
                    - rule: "self == 0 || (self >= 10 && self <= 600)"
                      messageExpression: >-
                        'is %d; it must be from 10 to 600, or 0 for the default'.format([self])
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
                    Delivers the messages of each ordering key in the order in which they were
                    published. The default is false. Immutable.
                  type: boolean
                enableExactlyOnceDelivery:
                  description: >-
                    Never delivers a message again before its ack deadline, or after a confirmed
                    ack. Not with pushConfig. The default is false.
                  type: boolean
                filter:
                  description: >-
                    A condition on attributes, such as attributes.region = "eu". Other messages
                    are not delivered and are no backlog. At most 256 bytes. Immutable.
                  type: string
                  maxLength: 256
                  x-kubernetes-validations:
                    - rule: "size(bytes(self)) <= 256"
                      message: must have at most 256 bytes
                retryPolicy:
                  description: >-
                    Delays a message after each nack or missed ack deadline, twice as long each
                    time. By default it is delivered again at once.
                  type: object
                  x-kubernetes-validations:
                    - rule: >-
                        !has(self.maximumBackoff) || self.maximumBackoff >=
                        (has(self.minimumBackoff) ? self.minimumBackoff : duration('10s'))
                      message: must not be below minimumBackoff, whose default is 10s
                      fieldPath: .maximumBackoff
                  properties:
                    minimumBackoff:
                      description: The first delay. From 0s to 600s; the default is 10s.
                      type: string
                      format: duration
                      maxLength: 20
                      pattern: '^([0-9]+[dhms])+$|^[0-9]+\.[0-9]+s$'
                      x-kubernetes-validations:
                        - rule: "self <= duration('600s')"
                          messageExpression: "'is %s; it must be from 0s to 600s'.format([self])"
                    maximumBackoff:
                      description: The longest delay. From 0s to 600s; the default is 600s.
                      type: string
                      format: duration
                      maxLength: 20
                      pattern: '^([0-9]+[dhms])+$|^[0-9]+\.[0-9]+s$'
                      x-kubernetes-validations:
                        - rule: "self <= duration('600s')"
                          messageExpression: "'is %s; it must be from 0s to 600s'.format([self])"
                deadLetterPolicy:
                  description: >-
                    Moves a message that keeps failing to another topic. By default it is tried
                    until its retention ends.
                  type: object
                  required: [deadLetterTopicRef]
                  properties:
                    deadLetterTopicRef:
                      description: >-
                        The topic that gets those messages. Give it a subscription, or they are
                        dropped there.
                      type: object
                      x-kubernetes-validations:
                        - rule: "has(self.name) != has(self.external)"
                          message: set either name or external
                        - rule: "!has(self.__namespace__) || has(self.name)"
                          message: >-
                            namespace goes with name; external already holds its project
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
                    maxDeliveryAttempts:
                      description: >-
                        How many deliveries may fail. From 5 to 100; the default is 5.
                      type: integer
                      format: int32
                      x-kubernetes-validations:
                        - rule: "self == 0 || (self >= 5 && self <= 100)"
                          messageExpression: >-
                            'is %d; it must be from 5 to 100, or 0 for the default of 5'.format([self])
                pushConfig:
                  description: >-
                    Has the brokers POST each message to a URL. By default subscribers pull.
                  type: object
                  required: [pushEndpoint]
                  properties:
                    pushEndpoint:
                      description: The URL, which the brokers must be allowed to call.
                      type: string
                      maxLength: 2048
                      x-kubernetes-validations:
                        - rule: "self.matches('^(?i)https?://.')"
                          message: must be an http or https URL, as in http://billing.shop.svc/push
                    attributes:
                      description: >-
                        The only one is x-goog-version: v1, the default, or v1beta2, which has
                        the same format.
                      type: object
                      maxProperties: 8
                      additionalProperties: {type: string, maxLength: 63}
                      x-kubernetes-validations:
                        - rule: >-
                            self.all(key, key == 'x-goog-version' && self[key] in ['v1', 'v1beta2'])
                          message: may hold only x-goog-version, with the value v1 or v1beta2
                    noWrapper:
                      description: >-
                        Sends the message's data as the body. By default the body is JSON that
                        holds the whole message.
                      type: object
                      properties:
                        writeMetadata:
                          description: >-
                            Sends the attributes, id, publish time and ordering key as headers.
                            The default is false.
                          type: boolean
                    oidcToken:
                      description: >-
                        Not supported: Tidings has no authenticated push.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                      x-kubernetes-validations:
                        - rule: "false"
                          message: Tidings does not support authenticated push; remove oidcToken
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
